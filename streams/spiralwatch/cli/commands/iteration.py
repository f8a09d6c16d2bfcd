"""`spiralwatch iteration`: watch a shell loop that re-runs a coding agent on a git checkout."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail, warn
from spiralwatch.http_client import TOKEN_VARIABLE, URL_VARIABLE

STOP = 3

app = typer.Typer()


@app.command()
def iteration(
    session: Annotated[str, typer.Option(metavar="ID", help="The name of this run of the loop.")],
    checklist: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score the work by this Markdown or JSON task list.")
    ] = None,
    score_cmd: Annotated[
        str | None, typer.Option(metavar="CMD", help="Score it by this command's last line: 7/20 or 0.35.")
    ] = None,
    scope: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="What may be modified. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Files whose changes do not count. Repeatable.")
    ] = None,
    start: Annotated[
        bool, typer.Option("--start", help="Before the loop: begin afresh from the checkout as it stands.")
    ] = False,
    did_not_run: Annotated[
        bool, typer.Option("--did-not-run", help="The agent never ran this time, so judge nothing.")
    ] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The kind of agent.")] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            envvar=URL_VARIABLE,
            metavar="URL",
            help=f"Let this server judge, under its own policy. A token is read from {TOKEN_VARIABLE}.",
        ),
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Judge a shell loop's latest pass and print text for its next prompt. Exits with 3 to stop it."""
    from spiralwatch.client.lineage import links_from_environment
    from spiralwatch.core import UnreadableState
    from spiralwatch.model.codec import InvalidEvent
    from spiralwatch.model.thresholds import SHELL_LOOP
    from spiralwatch.shell_loop import LoopError
    from spiralwatch.shell_loop.checkout import Checkout
    from spiralwatch.shell_loop.judges import LocalJudge, ServerJudge
    from spiralwatch.shell_loop.loop import Loop
    from spiralwatch.shell_loop.score import score_by_command, score_checklist

    if start and did_not_run:
        fail("give --start or --did-not-run, not both")
    if checklist and score_cmd:
        fail("give --checklist or --score-cmd, not both")
    if not (checklist or score_cmd or start or did_not_run):
        fail("say how to score the work: --checklist FILE or --score-cmd CMD")
    score = partial(score_checklist, checklist) if checklist else partial(score_by_command, score_cmd or "")
    links = links_from_environment(session)
    links.pop("task_id", None)  # A loop never says how it ended, so each run would pass for a success.
    try:
        checkout = Checkout.around_current_folder()
        left_out = [checkout.anchor(pattern) for pattern in ignore or () if pattern]
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        judge = ServerJudge(url, token, warn) if url else LocalJudge(policy_or_fail(policy))
        has_own_profile = isinstance(judge, LocalJudge) and judge.has_profile_for(agent)
        loop = Loop(
            checkout,
            session,
            judge,
            warn,
            agent=agent,
            scope=[checkout.anchor(pattern) for pattern in scope or () if pattern],
            left_out=[*left_out, checkout.name_of(checklist)] if checklist else left_out,
            profile=None if has_own_profile else SHELL_LOOP,
            links=links,
        )
        if start:
            outcome = loop.start(score if checklist else None)
        else:
            outcome = loop.record_not_run() if did_not_run else loop.record(score)
    except (LoopError, InvalidEvent, UnreadableState, OSError) as error:
        fail(str(error))
    if outcome.prompt:
        typer.echo(outcome.prompt.encode())
    if outcome.stop:
        # A script captures stdout for a next prompt that will not come, so its log would not say why.
        warn(f"stop the loop: {outcome.prompt.splitlines()[0].removeprefix('[spiralwatch] ')}")
        warn("once the cause is mended, begin afresh with --start")
        raise typer.Exit(STOP)
