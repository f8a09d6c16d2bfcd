"""`spiralwatch iteration`: watch a shell loop that re-runs a coding agent on a git checkout."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail, warn
from spiralwatch.http_client import TOKEN_VARIABLE, URL_VARIABLE
from spiralwatch.text.os_errors import cause_and_cure

STOP = 3

app = typer.Typer()


@app.command()
def iteration(
    session: Annotated[str, typer.Option(metavar="ID", help="The name of this run of the shell loop.")],
    checklist: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Score the work by this Markdown or JSON task list. Changes to it do not count as work.",
        ),
    ] = None,
    score_cmd: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="Score the work by this shell command. Its last line must be a score, such as 7/20, 0.35 "
            "or 35%. Its exit code is ignored.",
        ),
    ] = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="A path, folder or glob that the agent may change. The last ones given stay in force.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB", help="A path, folder or glob whose changes do not count, such as generated files."
        ),
    ] = None,
    start: Annotated[
        bool,
        typer.Option(
            "--start",
            help="End any earlier run of this name, and note the files and the time. This is not an "
            "iteration.",
        ),
    ] = False,
    did_not_run: Annotated[
        bool,
        typer.Option(
            "--did-not-run",
            help="The agent never ran, as in an outage. Nothing is judged, the last text is printed again, "
            "and changes count towards the next iteration.",
        ),
    ] = False,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The kind of agent, by which the policy picks a mode and a profile."
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            envvar=URL_VARIABLE,
            metavar="URL",
            help="Let this server judge, by its own policy in place of --policy. A token is read from "
            f"{TOKEN_VARIABLE}.",
        ),
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Judge the latest iteration of a shell loop around an agent, and print text for its next prompt.

    Run it in a git checkout: once with --start before the first iteration, then after each one. Score the
    work with --checklist or --score-cmd. Files that git ignores do not count.

    Examples:
      spiralwatch iteration --session nightly --start
      spiralwatch iteration --session nightly --checklist TODO.md

    Exit codes:
      0  Go on. There may be a warning on standard output. This is also the code
         when the server is down, and for three iterations in a row after the
         checklist breaks.
      2  The input is wrong, or the server refused it. Nothing was recorded, so
         the changes count at the next call.
      3  Stop: the verdict is force_complete (in advise or enforce mode), or an
         operator has halted the session. The reason is on standard error too.
    """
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
    except (LoopError, InvalidEvent) as error:
        fail(str(error))
    except UnreadableState as error:
        fail(f"{error}, or choose another --session")
    except OSError as error:
        fail(f"{error.filename or 'the checkout'}: {cause_and_cure(error)}")
    if outcome.prompt:
        typer.echo(outcome.prompt.encode())
    if outcome.stop:
        # A script captures stdout for a next prompt that will not come, so its log would not say why.
        warn(f"stop the loop: {outcome.prompt.splitlines()[0].removeprefix('[spiralwatch] ')}")
        warn("once the cause is mended, begin afresh with --start")
        raise typer.Exit(STOP)
