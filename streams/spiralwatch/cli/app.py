"""Gathers the modules in `commands/` into one program."""

import importlib
import pkgutil
from importlib.metadata import version
from typing import Annotated

import typer

from spiralwatch.cli import commands

# One for each command, for the end of its --help.
EXAMPLES = {
    "control": "run-42 halt --broker localhost:9092",
    "demo": "--console",
    "doctor": "claude-code --url http://127.0.0.1:8700",
    "evaluate": "runs.jsonl --labels labels.csv --compare candidate.toml",
    "explain": "stagnation --profile strict",
    "export": "--broker localhost:9092 --since 24h --agent coder --output runs.jsonl",
    "fit": "runs.jsonl --labels labels.csv --output weights.toml",
    "hook forward": "codex",
    "hook install": "claude-code --project",
    "hook show": "gemini-cli",
    "hook uninstall": "claude-code --project",
    "iteration": "--session nightly --checklist TODO.md",
    "mute add": "--agent poller --pattern REPEATED_ACTION --for 7d --reason 'polls on purpose'",
    "mute lift": "3f9a01c2",
    "mute list": "--broker localhost:9092",
    "notify": "--broker localhost:9092 --alertmanager http://localhost:9093",
    "policy apply": "policy.toml --broker localhost:9092 --note 'fewer repeats'",
    "policy check": "policy.toml",
    "policy history": "--broker localhost:9092",
    "policy rollback": "--broker localhost:9092",
    "policy show": "--policy policy.toml",
    "replay": "~/.claude/projects --fail-on critical",
    "report": "~/.claude/projects --since 7d --by cause --format html --output loops.html",
    "run": "--enforce -- codex exec 'fix the build'",
    "send": "events.jsonl --broker localhost:9092",
    "serve": "--policy policy.toml",
    "shadow": "candidate.toml --broker localhost:9092",
    "tail": "--broker localhost:9092 --from-beginning",
    "topics": "--check --broker localhost:9092",
    "worker": "--broker localhost:9092 --metrics-port 9464",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spiralwatch {version('spiralwatch')}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Catch AI agents going round in circles. New here? Run `spiralwatch demo`."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        # Rich tracebacks can print local variables, and those may hold secrets.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    _add_examples(app)
    return app


def _add_examples(app: typer.Typer, path: tuple[str, ...] = ()) -> None:
    for command in app.registered_commands:
        name = " ".join([*path, command.name or getattr(command.callback, "__name__", "")])
        command.epilog = f"Example: spiralwatch {name} {EXAMPLES[name]}"
    for group in app.registered_groups:
        if inner := group.typer_instance:
            own = [name for name in (group.name, inner.info.name) if isinstance(name, str)]
            _add_examples(inner, (*path, *own[:1]))
