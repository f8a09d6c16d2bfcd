"""A session's side of its groups: which it belongs to, and the facts that it sends them.

A session knows its parent but not its root. So its facts go to the parent, which passes them on, until they
reach a session that has a `group_id` or no parent.

Nested subagents of Claude Code and Codex have been linked only in made-up hooks and spans.
"""

import re
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from spiralwatch.core.memos import Memo, Memos, Shortcut, SignOfLife
from spiralwatch.core.runs import Run, task_digest
from spiralwatch.detectors.groups.fact import End, Fact, Passing, Start
from spiralwatch.detectors.meter import MICRO, Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.gist import Gist, gist_of, overlap
from spiralwatch.model.events import Event, Message
from spiralwatch.model.groups import address_of, is_address, kind_and_name
from spiralwatch.model.masking import Masking
from spiralwatch.text.shortener import ends

if TYPE_CHECKING:
    from spiralwatch.core.session import Session

MOST_RELAYS = 64
"""Parents may form a cycle."""
_SHORTCUT_RELAYS = 8
_REPORT_AFTER = Meter(steps=10, ms=60_000, tokens=50_000, micro_usd=MICRO // 10)
_ARGS_REACH = 600
_RETOLD = 0.3
_SENDS = re.compile(r"send|message|msg|reply|post|forward|relay|notify|hand.?off|transfer|delegat|publish")


class Membership(Struct, omit_defaults=True):
    group_id: str | None = None
    parent: str | None = None
    ancestor: str | None = None  # a shortcut, in place of the parent
    is_root: bool = False  # a child has reported
    joined: str | None = None  # the `home` that has heard of this run
    brief: Gist | None = None
    is_briefed: bool = False  # for good
    reported: Meter = Meter()
    last_sign: tuple[int, int] = (0, 0)  # of life to its parent: the step, and the session's clock
    run: Run | None = None
    heard: str = ""  # the words of the latest message to or from another agent
    worked: int = 0  # the step of its latest new work since
    told: tuple[int, int] = (0, 0)  # the steps of its latest messages, received and sent
    halted_by: tuple[str, ...] = ()  # the addresses of groups

    def home(self, session_id: str) -> str | None:
        """Where its facts go, other than those about its task."""
        if self.group_id:
            return address_of("group", self.group_id)
        return self.parent or (address_of("tree", session_id) if self.is_root else None)

    def for_the_next_run(self) -> "Membership | None":
        """Its events will say the rest again, but not that it has children."""
        return Membership(is_root=True) if self.is_root and not (self.parent or self.group_id) else None

    def for_a_marker(self) -> "Membership | None":
        """Children may outlive the session, and their facts still pass through it."""
        if not (self.group_id or self.parent or self.is_root or self.brief):
            return None
        return Membership(self.group_id, self.parent, self.ancestor, self.is_root, self.joined, self.brief)


def parent_of(event: Event) -> str | None:
    return event.parent_session_id or (event.labels and event.labels.get("parent")) or None


def sessions_linked_by(event: Event) -> list[str]:
    """Those that can no longer be judged apart from all others, once this event has come."""
    if parent := parent_of(event):
        return [event.session_id, parent]
    is_linked = (
        event.type == "session_start" or event.group_id or event.task_id or is_address(event.session_id)
    )
    return [event.session_id] if is_linked else []


def memos_of(session: "Session", event: Event, call: Fingerprint | None, masking: Masking) -> Memos:
    """Call it once the event has been judged, and before an end has shrunk the session."""
    parent = parent_of(event)
    task = event.task if event.type == "session_start" else None
    if not (session.membership or event.group_id or parent or event.task_id or task):
        return ()
    if event.type == "control" or (event.type == "session_end" and event.expired):
        return ()
    own = session.membership = session.membership or Membership()
    own.group_id = own.group_id or event.group_id
    is_new_parent = parent and not own.parent and parent != session.id
    if is_new_parent and (event.parent_session_id or _holds_no_secret(parent or "", masking)):
        own.parent = parent
    return [
        *_for_its_task(session, own, event, task, call),
        *_for_its_team(session, own, event, task, call),
        *_for_its_parent(session, own),
    ]


def presume_dead(session: "Session") -> Memos:
    """A run that is killed sends no end, so one that has fallen silent counts as failed."""
    if not (session.membership and (run := session.membership.run)):
        return ()
    end = End("failed", _started_ms(session), run.why_failed("died", session.meter.steps))
    return [Memo(run.task, run.told(replace(_fact(session), end=end), session.spent))]


def pass_up(session: "Session", sign: SignOfLife) -> Memos:
    parent = session.membership.parent if session.membership else None
    return (
        [Memo(parent, replace(sign, relays=sign.relays + 1))] if parent and sign.relays < MOST_RELAYS else ()
    )


def relay(session: "Session", fact: Fact) -> Memos:
    """Pass on a descendant's fact. The first one makes a root of a session that has no parent."""
    if fact.session_id == session.id or fact.relays >= MOST_RELAYS:
        return ()
    own = session.membership = session.membership or Membership()
    own.is_root = True
    memos: list[Memo] = []
    home = own.home(session.id) or ""
    if session.events and own.joined != home:
        memos += [Memo(_next_stop(own, home), late) for late in _late_start(session, own, home)]
    relayed = replace(fact, relays=fact.relays + 1)
    if fact.start and relayed.relays % _SHORTCUT_RELAYS == 0:
        memos.append(Memo(fact.session_id, Shortcut(session.id)))
    return [*memos, Memo(_next_stop(own, home), relayed)]


def _holds_no_secret(label: str, masking: Masking) -> bool:
    """A label may hold anything, and ids are shown unmasked. To be long and random is usual for an id."""
    return masking.model_copy(update={"random_strings": False}).masker().text(label) == label


def _for_its_parent(session: "Session", own: Membership) -> Memos:
    """Where its facts do not pass through every ancestor, those would look silent while they wait for it."""
    (steps, ms), now = own.last_sign, session.meter
    if not own.parent or (now.steps - steps < _REPORT_AFTER.steps and now.ms - ms < _REPORT_AFTER.ms):
        return ()
    own.last_sign = now.steps, now.ms
    return [Memo(own.parent, SignOfLife(session.last_event_id, session.last_time_ms))]


def _for_its_task(
    session: "Session", own: Membership, event: Event, text: str | None, call: Fingerprint | None
) -> Memos:
    name = None if own.run else event.task_id or (text and text.strip() and task_digest(text))
    if name:
        own.run = Run(address_of("task", f"{session.agent or ''}/{name}"))
    if not (run := own.run):
        return ()
    if call and call.failed:
        run.note_failure(call, session.trail[-1])
    is_halted, end = run.task in own.halted_by, None
    if event.type == "session_end":
        failure = None if own.halted_by else run.why_failed(event.outcome, session.meter.steps)
        end = End(
            "stopped" if own.halted_by else "failed" if failure else "succeeded",
            _started_ms(session),
            failure,
        )
    if not (name or end or is_halted):
        return ()
    fact = replace(_fact(session), is_halted=is_halted, start=_start(session) if name else None, end=end)
    return [Memo(run.task, run.told(fact, session.spent) if end else fact)]


def _for_its_team(
    session: "Session", own: Membership, event: Event, task: str | None, call: Fingerprint | None
) -> Memos:
    home = own.home(session.id)
    brief = _new_brief(session, own, event, task)
    if not home:
        return ()
    if call and own.heard and event.type == "tool_action" and _is_new_work(session, event.tool, call, own):
        own.worked = session.meter.steps
    is_new = own.joined != home
    unreported = session.spent - own.reported
    message, has_worked = None, own.worked > max(own.told)
    if event.type == "message" and (message := _passing(event)):
        has_worked = own.worked > own.told[message.is_sent]
        received, sent, now = *own.told, session.meter.steps
        own.heard, own.told = message.gist.words, (received, now) if message.is_sent else (now, sent)
    fact = replace(
        _fact(session),
        parent=own.parent,
        spent=unreported,
        is_halted=any(kind_and_name(group)[0] != "task" for group in own.halted_by),
        start=_start(session) if is_new else None,
        brief=own.brief if is_new else brief,
        message=message,
        has_worked=has_worked,
        end=End("succeeded") if event.type == "session_end" else None,
    )
    is_news = is_new or brief or message or fact.end or fact.is_halted
    if not (is_news or _is_worth_telling(unreported, own.reported)):
        return ()
    own.joined, own.reported = home, session.spent
    return [Memo(_next_stop(own, home), fact)]


def _next_stop(own: Membership, home: str) -> str:
    return own.ancestor if own.ancestor and home == own.parent else home


def _fact(session: "Session") -> Fact:
    place = (session.id, session.seed[:8].hex(), session.events, session.last_event_id, session.last_time_ms)
    return Fact(*place, session.agent, wasted=session.wasted.at_least(Meter()))


def _start(session: "Session") -> Start:
    return Start(session.profile, session.labels)


def _late_start(session: "Session", own: Membership, home: str) -> list[Fact]:
    """Its start, dated back so that it is judged before its children, and then where it stands now."""
    own.joined, own.reported = home, session.spent
    now = _fact(session)
    start = replace(now, number=0, time_ms=_started_ms(session), start=_start(session), brief=own.brief)
    return [start, replace(now, spent=session.spent, end=End("succeeded") if session.ended else None)]


def _started_ms(session: "Session") -> int | None:
    return None if session.last_time_ms is None else session.last_time_ms - session.meter.ms


def _is_worth_telling(spent: Meter, reported: Meter) -> bool:
    """Soon at first, since a session that only delegates spends little and then waits."""
    most = _REPORT_AFTER
    return (
        spent.steps >= most.steps
        or spent.ms >= most.ms
        or spent.tokens > min(most.tokens, reported.tokens // 2)
        or spent.micro_usd > min(most.micro_usd, reported.micro_usd // 2)
    )


def _new_brief(session: "Session", own: Membership, event: Event, task: str | None) -> Gist | None:
    """Its task, or the first message to it. A `system` one may be a preamble, and gives way to the next."""
    text, is_final = task, True
    if event.type == "message" and event.role != "assistant" and not event.compaction:
        is_first = own.home(session.id) and not session.meter.steps
        text, is_final = event.text if is_first else None, event.role != "system"
    if own.is_briefed or not text or not (brief := gist_of(text)):
        return None
    own.brief, own.is_briefed = brief, is_final
    return brief


def _is_new_work(session: "Session", tool: str, call: Fingerprint, own: Membership) -> bool:
    """To pass a message on, or to note it down, is no work, however new its words."""
    steps = session.window.steps
    if not (steps and steps[-1].call == call.call and steps[-1].fresh) or _SENDS.search(tool.casefold()):
        return False
    args = gist_of(ends(call.args_text, _ARGS_REACH, b"\n").decode(errors="replace"))
    return not args or overlap(args.words, own.heard) < _RETOLD


def _passing(event: Message) -> Passing | None:
    is_received = event.role == "agent" and bool(event.sender)
    peer = event.sender if is_received else event.recipient if event.role in ("assistant", "agent") else None
    gist = gist_of(event.text) if peer and event.text else None
    return Passing(peer, gist, not is_received) if peer and gist else None
