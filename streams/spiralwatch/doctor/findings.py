"""What a check reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from spiralwatch import kernel
from spiralwatch.http_client import within
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.text.quantities import plural
from spiralwatch.views.signals import describe_duration

Check = Literal["server", "broker", "token", "topics", "judging", "policy", "hooks", "kernel", "source"]
State = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    check: Check
    state: State
    """A warning may be as the user wants it, or is something that could not be checked."""
    what: str
    cure: str | None = None
    subject: str | None = None
    """The coding agent, or the source."""
    last_event: datetime | None = None


def in_time(seconds: float, findings: Iterable[Finding], late: Callable[[], Finding]) -> list[Finding]:
    """Those that come in time, and then `late` if there were more to come."""
    found: list[Finding] = []
    try:
        within(seconds, lambda: found.extend(findings))
    except TimeoutError:
        return [*found, late()]
    return found


def kernel_in_use() -> Finding:
    """Of this installation. A worker or a server elsewhere names its own in its log."""
    what = f"steps are read with {kernel.describe()}"
    if not kernel.why_unused:
        return Finding("kernel", "ok", what)
    cure = "with a C compiler and Python's headers, install again: --force-reinstall --no-cache-dir"
    cure = f"unset {kernel.SWITCH}" if kernel.SWITCH in kernel.why_unused else cure
    return Finding("kernel", "warning", f"{what}; the results are the same, but slower to get", cure)


def sending(source: str, events: int, last_event: datetime) -> Finding:
    what = f"last event {ago(last_event)}, of {plural(events, 'event')}"
    return Finding("source", "ok", what, subject=source, last_event=last_event)


def ago(time: datetime) -> str:
    return f"{describe_duration(max(0, int((datetime.now(UTC) - time).total_seconds())))} ago"


def live_policy(live: LivePolicy, pending: str | None) -> list[Finding]:
    """Nothing until an operator has changed the policy or added a mute."""
    if not live.revision:
        return []
    if pending:
        what = f"revision {live.revision} is not yet in force everywhere: {pending}"
        return [Finding("policy", "warning", what, "mend that, or run `spiralwatch policy rollback`")]
    source = "each process's own file" if live.settings is None else "an applied policy"
    mutes = plural(len(live.mutes_at(datetime.now(UTC))), "mute")
    return [Finding("policy", "ok", f"revision {live.revision} is in force: {source}, and {mutes}")]


def judging(trouble: str | None) -> Finding:
    """`trouble` is in the words of a status feed, or of a server."""
    if trouble is None:
        return Finding("judging", "ok", "events are judged as they come")
    if "behind" in trouble:
        cure = "add workers, up to one for each partition"
    elif "yet to publish" in trouble or "read again" in trouble:
        return Finding("judging", "warning", trouble, "wait a minute, and ask again")
    elif "worker" in trouble:
        cure = "start `spiralwatch worker` with the same --broker and --namespace, or ask its /readyz why"
    elif "database" in trouble:
        cure = "make room on the server's disk, or give it another --db"
    else:
        cure = "run `spiralwatch doctor --broker HOST:PORT` on the server's machine"
    return Finding("judging", "failed", trouble, cure)
