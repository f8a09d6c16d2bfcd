"""Watches one session from inside the agent's own process."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from os import PathLike
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from spiralwatch.client.coercion import read_leniently, read_strictly
from spiralwatch.client.diagnostics import Counts, Ticket, log_notes, note_once
from spiralwatch.client.feedback import prompt_block, with_warning
from spiralwatch.client.process import new_id, renew_after_fork
from spiralwatch.client.settings import PolicySource, engine_for
from spiralwatch.core import Engine, Session, Verdict
from spiralwatch.core.limits import mode_of
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import BaseEvent, Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Mode, Signal
from spiralwatch.model.status import SessionStatus
from spiralwatch.text.shortener import shortened_name

if TYPE_CHECKING:
    from spiralwatch.client.fleet.link import Line

_LONGEST_SESSION_ID = 512
_MOST_SUMMARIES = 8
_MOST_UNREPORTED = 64
_PER_CALL_PATTERNS = ("REPEATED_ACTION", "REPEATED_ATTEMPT", "STALLED_WAIT")

_Result = TypeVar("_Result")


@dataclass(slots=True)
class _Step:
    event: Event
    ticket: Ticket
    is_put_off: bool
    """Its call interrupted another, and has returned without a verdict on it."""
    is_begun: bool = False
    verdict: Verdict | None = None
    is_sent: bool = False


class Guard:
    """Judges each step at once, and says when the agent is going round in circles.

    Wrong settings raise here. Once a guard exists, recording never raises and never waits for the network.
    Any thread may call it, and so may a signal handler. A handler that interrupts this guard's own call gets
    the verdict that stood before. A `sys.exit` that lands in a plug-in's check is taken for the plug-in's
    fault, so with plug-ins a handler should call `flush` and `os._exit`.

    `session_id` is made up if none is given. `agent`, `labels`, `profile` and the three ids go on every
    event. `profile` must name a profile of the guard's own `policy`, which is read once. `mode` and any
    threshold win over every policy, except that a session which is held out is only observed.

    With `url` or `broker`, events also go to the fleet, as digests if `send_content` is false. `token`
    defaults to SPIRALWATCH_TOKEN. The guard then hears operators' answers, and follows the mutes and, unless
    `follow_policy` is false, the applied policy. It keeps its own masking and `excerpts = false` on top of
    that. If the applied policy cannot be read or run here, the one before it stays.

    `counts` says what became of the events. Each kind of trouble is logged once, on the `spiralwatch` logger.
    """

    _assigned_policy: Policy | None = None

    def __init__(
        self,
        session_id: str | None = None,
        *,
        agent: str | None = None,
        labels: Mapping[str, str] | None = None,
        profile: str | None = None,
        group_id: str | None = None,
        parent_session_id: str | None = None,
        task_id: str | None = None,
        mode: Mode | None = None,
        policy: PolicySource = None,
        broker: str | None = None,
        url: str | None = None,
        token: str | None = None,
        send_content: bool = True,
        follow_policy: bool = True,
        **thresholds: Any,
    ) -> None:
        self._engine = engine_for(policy, mode, thresholds)
        if profile is not None and profile not in (profiles := self._engine.policy.profiles):
            raise ValueError(f"profile {profile!r} is not one of {', '.join(profiles)}")
        name = new_id() if session_id in (None, "") else shortened_name(str(session_id), _LONGEST_SESSION_ID)
        identity = {"session_id": name, "agent": agent, "labels": labels, "profile": profile}
        links = {"group_id": group_id, "parent_session_id": parent_session_id, "task_id": task_id}
        identity |= {field: str(value) for field, value in links.items() if value is not None}
        checked = parse_event({"type": "session_start", **identity})
        self.session_id = checked.session_id
        self.counts = Counts()
        self._identity = {field: value for field in identity if (value := getattr(checked, field))}
        self._session = Session(self.session_id, agent=checked.agent)
        self._latest = self._shown = self._warned = self._engine.standing_verdict(self._session)
        self._summaries: dict[tuple[str, Any], str] = {}
        self._iteration = 0
        self._lock = threading.RLock()
        self._is_busy = False
        self._steps: deque[_Step] = deque()
        self._unreported: list[Signal] = []
        self._line: Line | None = None
        if broker or url:
            from spiralwatch.client.fleet import following, link

            own = following.OwnSettings(self._engine, mode, thresholds, follow_policy)
            self._line = link.Line(link.Link.to(broker, url, token), self.session_id, own, send_content)
            self._judge_by(self._line.engine())
        renew_after_fork(self)

    @classmethod
    def from_environment(cls, **settings: Any) -> Self:
        """A guard of the session, links and server that `spiralwatch run` names. If none, a plain one.

        Given a `session_id` other than the one named, it is that session's child, and takes neither its
        group's id nor its task.
        """
        # Not at the top, since a local guard loads no network code.
        from spiralwatch.client.lineage import links_from_environment
        from spiralwatch.http_client import SESSION_VARIABLE, URL_VARIABLE

        named: dict[str, Any] = {"session_id": os.environ.get(SESSION_VARIABLE)}
        named |= {} if "broker" in settings else {"url": os.environ.get(URL_VARIABLE)}
        named |= links_from_environment((named | settings)["session_id"])
        return cls(**named | settings)

    def record_action(
        self, tool_name: str, args: Any = None, result: Any = None, success: bool | None = None, **fields: Any
    ) -> Verdict:
        """One finished tool call. If `success` is not given, it is inferred from the result.

        An exception as the result is a failure. Any other field of the event is a keyword, such as `tokens`.
        """
        if success is None and isinstance(result, BaseException):
            success = False
        fields.update(type="tool_action", tool=tool_name, args=args, result=result, success=success)
        return self._record(fields)

    def record_iteration(
        self,
        iteration: int | None = None,
        files_modified: Iterable[str | PathLike[str]] | None = None,
        checklist_score: float | None = None,
        time_spent_ms: float | None = None,
        **fields: Any,
    ) -> Verdict:
        """One pass of the agent's outer loop. Without a number, it follows the one before."""
        with self._lock:
            self._iteration = iteration if isinstance(iteration, int) else self._iteration + 1
            number = self._iteration if iteration is None else iteration
        fields.update(type="iteration", iteration=number, files_modified=_listed(files_modified))
        fields.update(checklist_score=checklist_score, time_spent_ms=time_spent_ms)
        return self._record(fields)

    def record_message(
        self, role: str, text: str | None = None, *, recipient: str | None = None, **fields: Any
    ) -> Verdict:
        """`role` is `user` for a person, `assistant` for the agent, `agent` for another, or `system`.

        Between agents, name the other: as `recipient` of the agent's own words, or as `sender`.
        A `user` message empties the window, so give automatic reminders the role `system`. A reply with no
        call and no words is `("assistant", "")`.
        """
        return self._record(fields | {"type": "message", "role": role, "text": text, "recipient": recipient})

    def record_compaction(self, summary: str | None = None, **fields: Any) -> Verdict:
        """The agent's context was just compacted."""
        fields["compaction"] = True
        return self.record_message("system", summary, **fields)

    def record_planning(self, activity: str, **fields: Any) -> Verdict:
        """One step of planning. Advice that falls short of a warning is in the verdict's `signals`."""
        return self._record(fields | {"type": "planning", "activity": activity})

    def record_exploration(self, mode: str, **fields: Any) -> Verdict:
        """One step of open-ended thinking. When it should stop, the verdict's `signals` hold a `converge`."""
        return self._record(fields | {"type": "exploration", "mode": mode})

    def record_stage(self, stage: str, status: str = "completed", **fields: Any) -> Verdict:
        """A stage of the pipeline named in `start` has `started` or `completed`."""
        return self._record(fields | {"type": "stage", "stage": stage, "status": status})

    def control(
        self, command: str, stage: str | None = None, by: str | None = None, note: str | None = None
    ) -> Verdict:
        """Carry out a person's command in this guard alone. It is never sent to the fleet."""
        return self._record({"type": "control", "command": command, "stage": stage, "by": by, "note": note})

    def start(self, task: str | None = None, **fields: Any) -> Verdict:
        """Optional: a session starts with its first event of any type."""
        return self._record(fields | {"type": "session_start", "task": task})

    def end(self, outcome: str | None = None, **fields: Any) -> Verdict:
        """Ends the session. Anything recorded later starts a new one under the same id."""
        return self._record(fields | {"type": "session_end", "outcome": outcome})

    def record(self, event: Mapping[str, Any] | BaseEvent) -> Verdict:
        """Any event, for this guard's session. One that has its own `event_id` is not stamped at all.

        So a recorded run gives the same signals, with the same ids, as it does in a replay.
        """
        fields = event.__dict__ if isinstance(event, BaseEvent) else event
        if not isinstance(fields, Mapping):
            return self._unusable(f"an event must be a mapping, not {type(event).__name__}")
        given = {name: value for name, value in fields.items() if value is not None}
        return self._record({"time": None} | given if "event_id" in given else given)

    @property
    def policy(self) -> Policy:
        """The one that judges the next step. In a connected guard, that may be the fleet's."""
        return self._assigned_policy or (self._line.engine() if self._line else self._engine).policy

    @policy.setter
    def policy(self, policy: Policy) -> None:
        """Programs may assign it. That has never changed how steps are judged."""
        self._assigned_policy = policy

    @property
    def verdict(self) -> Verdict:
        """The verdict on the latest step, or on an operator's answer that has come since."""
        return self._up_to_date(lambda: self._shown.for_agent())

    @property
    def status(self) -> SessionStatus:
        """Where the session stands, as the server would tell an operator. `observe` hides nothing here."""
        return self._up_to_date(lambda: self._engine.status(self._session, self._latest))

    def get_loop_warnings_context(self) -> str:
        """The repeated calls and their counts, as a block for a system prompt. Empty if all is well."""
        return self._up_to_date(self._prompt_block)

    def add_loop_warning(self, result: Any, verdict: Verdict | None = None) -> Any:
        """A copy of a tool's result with the warning under `_loop_warning`, or the result if all is well.

        Text gets the warning at its end. Anything else that is no mapping is put under `tool_result`.
        A warning that comes back in a later call or result is taken out before that is judged.
        """
        return with_warning(result, self.verdict if verdict is None else verdict.for_agent())

    def flush(self, timeout: float = 5.0) -> bool:
        """Block until the events so far are sent or dropped, and the answers and policy so far are heard.

        Returns False if `timeout` seconds pass first. Sending then goes on in the background.
        Call it before `os._exit`, or before a serverless function returns, since the buffer is in memory.
        """
        if self._steps:  # of a call that a signal handler has interrupted
            self._up_to_date(lambda: None)
        return self._line.flush(timeout) if self._line else True

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._up_to_date(lambda: self._session.is_running):
            self.end("completed" if kind is None else "error")

    def _record(self, given: dict[str, Any]) -> Verdict:
        fields = {"event_id": new_id(), "time": datetime.now(UTC), **self._identity, **given}
        fields["session_id"] = self.session_id
        degraded = False
        try:
            event = read_strictly(fields)
        except Exception as error:  # the values' own methods may raise anything
            try:
                event, degraded = read_leniently(fields), True
            except Exception:
                return self._unusable(_describe(error))
            note_once("degraded", f"recorded an event only in part: {_describe(error)}")
        with self._lock:
            self.counts.recorded += 1
            self.counts.degraded += degraded
            self._steps.append(step := _Step(event, Ticket(self.counts), is_put_off=self._is_busy))
            verdict = self._caught_up(lambda: self._verdict_on(step))
        log_notes()
        return verdict.for_agent()

    def _up_to_date(self, read: Callable[[], _Result]) -> _Result:
        with self._lock:
            result = self._caught_up(read)
        log_notes()
        return result

    def _caught_up(self, read: Callable[[], _Result]) -> _Result:
        """Judges and sends the steps in their order, and then reads. The lock must be held."""
        steps = self._steps
        if self._is_busy:
            # A signal handler has interrupted this thread's own call, so the session may be half changed.
            # Judging can wait. Sending cannot, since the handler may end the process.
            for step in steps.copy():
                self._send(step)
            return read()
        try:
            self._is_busy = True
            self._hear()
            while steps:
                self._judge(steps[0])
                self._send(steps[0])
                steps.popleft()
            result = read()
            self._is_busy = False
        except BaseException:  # Not `finally`, which a handler's exception could cut short.
            self._is_busy = False
            raise
        return result

    def _judge(self, step: _Step) -> None:
        if not step.is_begun:  # or else a handler's exception has cut it short
            step.is_begun = True
            step.verdict = self._apply(step.event)
            if step.is_put_off:
                self._report_later(step.verdict)

    def _send(self, step: _Step) -> None:
        if self._line and not step.is_sent and not (step.verdict is not None and step.verdict.duplicate):
            try:
                self._line.send(step.event, step.ticket, None if step.verdict is None else step.verdict.signs)
            except Exception as error:
                self.counts.dropped += 1
                note_once("unsendable", f"could not send an event: {type(error).__name__}")
            step.is_sent = True

    def _verdict_on(self, step: _Step) -> Verdict:
        if step.verdict is None:
            return self._engine.standing_verdict(self._session)
        if self._unreported:
            step.verdict.signals, self._unreported = [*self._unreported, *step.verdict.signals], []
        return step.verdict

    def _hear(self) -> None:
        """Take up the fleet's policy and mutes, and apply operators' answers."""
        if self._line:
            if (engine := self._line.engine()) is not self._engine:
                self._judge_by(engine)
            for command in self._line.commands():
                self._report_later(self._apply(command))

    def _judge_by(self, engine: Engine) -> None:
        """A new mode holds at once, also for the verdict that stands: `observe` must not wait for a step."""
        mode = mode_of(self._session, engine.policy)
        self._latest, self._shown, self._warned = (
            replace(verdict, mode=mode) for verdict in (self._latest, self._shown, self._warned)
        )
        self._engine = engine

    def _report_later(self, verdict: Verdict) -> None:
        """No call returns this verdict, so its signals go out with the next that one does."""
        self._unreported = [*self._unreported, *verdict.signals][-_MOST_UNREPORTED:]

    def _unusable(self, problem: str) -> Verdict:
        note_once("unusable", f"could not record an event: {problem}")
        with self._lock:
            self.counts.unusable += 1
        return self._up_to_date(lambda: self._engine.standing_verdict(self._session).for_agent())

    def _prompt_block(self) -> str:
        verdict = (self._shown or self._warned).for_agent()
        if not verdict:
            return ""
        return prompt_block(() if verdict.mode == "observe" else self._summaries.values(), verdict)

    def _apply(self, event: Event) -> Verdict:
        verdict = self._engine.apply(self._session, event)
        if verdict.duplicate:
            return verdict
        self._latest = verdict
        if verdict.patterns:
            self._remember(verdict)
        elif self._summaries and not self._session.spiralling:
            self._summaries.clear()
            self._warned = Verdict(verdict.mode, 0)
        # The words between two calls do not take back the warning on the first.
        if verdict.patterns or not self._summaries or event.type not in ("message", "session_start"):
            self._shown = verdict
        if event.type == "session_end":
            self._iteration = 0
        return verdict

    def _remember(self, verdict: Verdict) -> None:
        self._warned = verdict
        for match in verdict.patterns:
            call = (match.evidence.get("tool"), match.evidence.get("args"))
            key = (match.pattern, call if match.pattern in _PER_CALL_PATTERNS else None)
            self._summaries.pop(key, None)
            self._summaries[key] = match.summary
        while len(self._summaries) > _MOST_SUMMARIES:
            del self._summaries[next(iter(self._summaries))]

    def _after_fork(self) -> None:
        self._lock, self._is_busy, self._steps = threading.RLock(), False, deque()


def _listed(files: Any) -> Any:
    if isinstance(files, str | PathLike):
        return [files]
    try:
        return list(files)
    except Exception:  # None, or something for the event's own checks to turn down
        return files


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, InvalidEvent) else f"a value raised {type(error).__name__}"
