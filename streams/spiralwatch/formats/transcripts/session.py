"""Builds one session's events: pairs calls with results, and gives each event its id and its spending."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from spiralwatch.formats.transcripts.values import Fields, digest, name_of, shortened, time_of
from spiralwatch.model.events import MAX_NAME
from spiralwatch.text.names import shortened_name

Role = Literal["user", "assistant", "agent", "system"]


@dataclass(frozen=True, slots=True)
class _Call:
    id: str
    tool: str
    args: object
    batch: str
    time: datetime | None


class Session:
    """Appends the fields of each event to `out`."""

    def __init__(self, session_id: str, agent: str | None, out: list[Fields]) -> None:
        self.id = session_id
        self._agent = agent
        self._out = out
        self._time: datetime | None = None
        self._waiting: dict[str | int, _Call] = {}
        self._calls = 0
        self._events = 0
        self._tokens = 0.0
        self._cost = 0.0
        self._totals: dict[str, float] = {}

    def at(self, time: object) -> "Session":
        self._time = time_of(time)
        return self

    def spend(self, tokens: float = 0, cost: float = 0) -> None:
        """The session's next event carries it."""
        self._tokens += tokens
        self._cost += cost

    def total(self, counter: str) -> float:
        return self._totals.get(counter, 0)

    def growth(self, counter: str, total: float) -> float:
        """How far a running total has risen since it was last given."""
        before = self.total(counter)
        self._totals[counter] = max(before, total)
        return max(0, total - before)

    def say(self, role: Role, text: str) -> None:
        if role == "user":
            self.stop_waiting()
        if role == "user" or text.strip():
            self._emit("message", text, role=role, text=shortened(text.strip()) or None)

    def call(self, call_id: object, tool: object, args: object, batch: object = None) -> None:
        self._calls += 1
        name = shortened_name(tool, MAX_NAME) if isinstance(tool, str) else name_of(tool)
        call = _Call(name_of(call_id), name or "unknown", args, name_of(batch), self._time)
        if earlier := self._waiting.pop(call.id, None):
            self._emit_call(earlier, None, None)
        self._waiting[call.id or self._calls] = call

    def withdraw(self, call_id: object) -> None:
        """The call with this id, if one still waits, never ran."""
        self._waiting.pop(name_of(call_id), None)

    def answer(self, call_id: object, result: object, success: bool | None = None) -> None:
        """A result with no id answers the oldest call. One whose call is not in the file is dropped."""
        key: str | int = name_of(call_id)
        if key not in self._waiting:
            key = next((held for held, call in self._waiting.items() if not (key and call.id)), "")
        if call := self._waiting.pop(key, None):
            self._emit_call(call, result, success)

    def finish(self, outcome: object = None) -> None:
        """Only an outcome ends the session, since a transcript may be read while it grows."""
        self.stop_waiting()
        if self._tokens or self._cost:
            self._emit("message", None, role="system")
        if name_of(outcome):
            self._emit("session_end", None, outcome=name_of(outcome))

    def stop_waiting(self) -> None:
        """The calls that have no result will get none. They count, with an unknown one."""
        for call in self._waiting.values():
            self._emit_call(call, None, None)
        self._waiting.clear()

    def _emit_call(self, call: _Call, result: object, success: bool | None) -> None:
        self._emit(
            "tool_action",
            (call.id, call.tool, call.args),
            time=self._time or call.time,
            tool=call.tool,
            args=shortened(call.args),
            result=shortened(result),
            success=success,
            batch_id=call.batch or None,
        )

    def _emit(self, kind: str, identity: object, **fields: object) -> None:
        self._events += 1
        self._out.append(
            {
                "type": kind,
                "session_id": self.id,
                # The number alone would come again in a session that runs on in another file.
                "event_id": f"{self._events}-{digest(kind, identity, self._time)}",
                "time": self._time,
                "agent": self._agent,
                "tokens": round(self._tokens) or None,
                "cost_usd": self._cost or None,
                **fields,
            }
        )
        self._tokens = self._cost = 0
