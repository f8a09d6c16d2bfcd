"""Gathers the modules in `commands/` into one program."""

import importlib
from importlib.metadata import version
from typing import Annotated, Any

import typer

from spiralwatch.cli import help_pages

# Each name is a module in `commands/`, and only these are loaded.
COMMANDS_BY_JOB: help_pages.Listing = {
    "Try it": {
        "demo": "Watch simulated agents, some healthy and some stuck.",
        "replay": "Find the loops in recorded events or transcripts.",
        "report": "Show what loops wasted, and whether warnings helped.",
    },
    "Connect an agent": {
        "hook": "Watch Claude Code, Codex, Gemini CLI or opencode through hooks.",
        "run": "Run an unattended agent, and end it when it must stop.",
        "iteration": "Judge the latest iteration of a shell loop around an agent.",
        "serve": "Start the server, which judges events and has the console.",
        "doctor": "Check a set-up, and say how to mend what is wrong.",
    },
    "Be on call": {
        "tail": "Follow alerts and advice on Kafka.",
        "control": "Answer a session: continue, accept, skip, halt or false_alarm.",
        "mute": "Silence a known false alarm for a while.",
        "notify": "Send alerts to Alertmanager, Slack or webhooks.",
        "explain": "Describe a pattern, its thresholds and its false alarms.",
    },
    "Tune it": {
        "policy": "Check, print, apply or roll back a policy.",
        "evaluate": "Measure a policy on recorded sessions.",
        "shadow": "Try a policy on live events, with no effect on agents.",
        "fit": "Fit weights to labelled sessions, or suggest tool hints.",
        "export": "Copy events out of Kafka, to replay or evaluate them.",
    },
    "Run it on Kafka": {
        "worker": "Judge the events on Kafka, and publish alerts.",
        "send": "Send files of events to Kafka.",
        "topics": "Print or check topics and ACLs. Its help has every Kafka flag.",
    },
}

# What newcomers type, and no likeness of spelling would lead them on from.
_NOT_COMMANDS = {
    ("halt", "stop", "kill"): "To stop an agent, run `spiralwatch control SESSION halt`.",
    ("continue", "accept", "skip", "false_alarm"): "Answer with `spiralwatch control SESSION {word}`.",
    ("status", "sessions", "console"): "The console of `spiralwatch serve` shows how sessions stand, and "
    "`spiralwatch doctor` checks a set-up.",
    ("help",): "Run `spiralwatch --help`, or `spiralwatch COMMAND --help`.",
}


class _Program(help_pages.Group):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        for words, hint in _NOT_COMMANDS.items():
            if args[0] in words:
                ctx.fail(f"No such command {args[0]!r}. {hint.format(word=args[0])}")
        return super().resolve_command(ctx, args)

    def listing(self) -> help_pages.Listing:
        return COMMANDS_BY_JOB


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spiralwatch {version('spiralwatch')}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Catch AI agents going round in circles.

    Each command's --help has its flags, examples and exit codes. A $VARIABLE beside a flag sets it too, and
    the flag wins.

    Examples:
      spiralwatch demo
      spiralwatch replay ~/.claude/projects

    Exit codes:
      0    Done.
      2    A flag or an input is wrong.
      141  The reader of standard output went away, as `head` does.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Program,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # Rich tracebacks can print local variables, and those may hold secrets.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for names in COMMANDS_BY_JOB.values():
        for name in names:
            app.add_typer(importlib.import_module(f"spiralwatch.cli.commands.{name}").app)
    _use_plain_help(app)
    return app


def _use_plain_help(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = help_pages.Command
    for group in app.registered_groups:
        group.cls = help_pages.Group
        if group.typer_instance:
            _use_plain_help(group.typer_instance)
