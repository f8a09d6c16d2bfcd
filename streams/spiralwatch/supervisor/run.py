"""One run, from naming its session to saying what it wasted.

The session is `SILENT` if the agent goes quiet in the middle of its turn, and never once it has replied or
exited. The waste that is printed covers the run's own tree, and no task or wider group.
"""

import errno
import os
import re
import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from spiralwatch.client.fleet.over_http import Server
from spiralwatch.model.api import SessionReport, Stop
from spiralwatch.model.groups import is_address
from spiralwatch.model.policy import Policy
from spiralwatch.supervisor import coding_agents, environment
from spiralwatch.supervisor.process import AgentProcess
from spiralwatch.supervisor.watch import END_OF_TURN, Fields, Watch
from spiralwatch.text.os_errors import cause
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable
from spiralwatch.views.signals import describe_waste

STOPPED, CANNOT_START, NOT_FOUND = 3, 126, 127

_STDIN, _STDERR = 0, 2
_MOST_SPIRALS = 5
_STATUS_DELAY_SECONDS = 2.5  # On Kafka, a worker writes a status within two.


@dataclass(frozen=True, kw_only=True)
class Run:
    command: Sequence[str]
    session_id: str | None
    """One that is given outlives the run, so that the passes of a loop can share it."""
    links: Mapping[str, str]
    """Those of `group_id`, `parent_session_id` and `task_id` that it has."""
    server: Server | None
    """With none, the run has its own, under `policy` and on `port`."""
    policy: Policy
    port: int
    enforce: bool
    otlp: bool
    grace: float


def supervise(run: Run) -> int:
    """Returns the exit code, or below zero the signal that ended the agent. Raises `RunError`."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="spiralwatch-run-")))
        server = run.server
        if server is None:
            from spiralwatch.supervisor.own_server import own_server

            server = Server(stack.enter_context(own_server(folder, run.policy, run.port)), "")
        watch = Watch(server, run.session_id or _new_name(run.command[0]), enforce=run.enforce, warn=_say)
        before = watch.begin(_opening(run.links))
        if before and before.stop:
            _say(f"did not start the agent: {_describe(before.stop)}")
            _say(f"to let it run, answer `continue` at {_console(server, before.stop.session_id)}")
            _leave(run, watch, STOPPED, before)
            return STOPPED
        _say(f"watching session {watch.session_id}; halt it at {_console(server, watch.session_id)}")
        code, after = _start_and_follow(run, watch, folder, before)
        _leave(run, watch, code, after)
        return code


def _opening(links: Mapping[str, str]) -> list[Fields]:
    about = {"agent": environment.agent_name(), **links}
    if environment.is_attended():
        # No hook tells of a question to the person, or of an interrupt. With no start, it is never silent.
        return [{"type": "message", "role": "system", **about}]
    start = {"type": "session_start", **about}
    # A task or a parent gives it the turn, but at a terminal it may wait for its first prompt.
    return [start, END_OF_TURN] if links and os.isatty(_STDIN) else [start]


def _start_and_follow(
    run: Run, watch: Watch, folder: Path, before: SessionReport | None
) -> tuple[int, SessionReport | None]:
    variables = environment.for_session(watch.server, watch.session_id, run.links)
    variables |= coding_agents.redirect_hooks(watch.server.url, folder)
    variables |= environment.for_exporters(watch.server) if run.otlp else {}
    try:
        agent = AgentProcess(run.command, variables)
    except OSError as error:
        _say(f"cannot start {run.command[0]}: {cause(error)}; check its name, its permissions and PATH")
        return NOT_FOUND if error.errno == errno.ENOENT else CANNOT_START, None
    code, after = _follow(agent, watch, run.grace)
    if run.server and after and not (after.stop or _has_news(before, after)):
        after = watch.latest(_STATUS_DELAY_SECONDS)
    _sum_up(run, watch.server, before, after)
    return code, after


def _follow(agent: AgentProcess, watch: Watch, grace: float) -> tuple[int, SessionReport | None]:
    stops: list[SessionReport] = []

    def on_stop(report: SessionReport) -> None:
        stops.append(report)
        agent.interrupt()

    threading.Thread(target=watch.follow, args=[on_stop], daemon=True).start()
    agent.wait()
    watch.leave()
    # An agent may obey its hook and exit before the news has come. That is a stop all the same.
    report = stops[0] if stops else watch.latest()
    if not (report and report.stop):
        assert agent.exit_code is not None
        return agent.exit_code, report
    survivors = agent.end(grace)
    _say(f"stopped the agent: {_describe(report.stop)}")
    if survivors:
        _say(f"could not end the processes {sorted(survivors)}; are they another user's?")
    return STOPPED, (watch.latest() or report).model_copy(update={"stop": report.stop})


def _sum_up(run: Run, server: Server, before: SessionReport | None, after: SessionReport | None) -> None:
    if after is None:
        _say("the server could not be asked what was wasted")
        return
    earlier = {spiral.episode_id: spiral.wasted for spiral in before.spirals} if before else {}
    spirals = [spiral for spiral in after.spirals if earlier.get(spiral.episode_id) != spiral.wasted]
    spirals.sort(key=lambda spiral: spiral.wasted.steps, reverse=True)
    for spiral in spirals[:_MOST_SPIRALS]:
        who = "" if spiral.session_id == after.session_id else f"{spiral.session_id} "
        _say(f"{who}wasted {describe_waste(spiral.wasted)}. {spiral.patterns[0]}: {spiral.summary}")
    if others := spirals[_MOST_SPIRALS:]:
        steps = sum(spiral.wasted.steps for spiral in others)
        _say(f"wasted {plural(steps, 'step')} in {plural(len(others), 'shorter loop')}")
    if after.trouble:
        _say(f"some steps may not have been judged: {after.trouble}")
    elif not spirals and not _has_news(before, after):
        cure = coding_agents.why_unheard(run.command[0], server.url)
        _say(f"no event came from the agent, so its steps were not watched; {cure}")
    elif after.mode == "observe" and (run.enforce or not spirals):
        _say("the policy only observes this agent, so no loop stops it; its alerts are in the console")
    elif not (spirals or after.stop):
        _say("no loop was seen")


def _leave(run: Run, watch: Watch, code: int, after: SessionReport | None) -> None:
    if not run.server:
        return
    if not run.session_id:
        _end_sessions(watch, code, after)
    elif not after or after.running:
        watch.end_turn()  # It stays open for a next pass, and is not silent if none comes.


def _end_sessions(watch: Watch, code: int, after: SessionReport | None) -> None:
    """A killed agent cannot, and its open alerts would go on paging."""
    left_open = {spiral.session_id for spiral in after.spirals if not spiral.cleared} if after else ()
    outcome = "stopped" if after and after.stop else "error" if code else "completed"
    watch.end(sorted(name for name in {watch.session_id, *left_open} if not is_address(name)), outcome)


def _has_news(before: SessionReport | None, after: SessionReport) -> bool:
    """An agent that has ended its session has sent at least that."""
    if before is None:
        return after.run > 0
    return (before.running, before.run, before.events) != (after.running, after.run, after.events)


def _describe(stop: Stop) -> str:
    return f"{stop.action} of {stop.session_id}. {stop.why}"


def _new_name(program: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", Path(program).name)[:40]
    return f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def _console(server: Server, session_id: str) -> str:
    return f"{server.url}/console/sessions/{quote(session_id, safe='')}"


def _say(message: str) -> None:
    """Unbuffered and unfailing: a closed pipe must not end the watch, or change the exit code."""
    with suppress(OSError):
        os.write(_STDERR, f"spiralwatch: {printable(message)}\n".encode(errors="backslashreplace"))
