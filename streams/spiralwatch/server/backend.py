"""What the routes need from whatever judges the events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from spiralwatch.core import Verdict
from spiralwatch.model.api import SessionVerdict
from spiralwatch.model.events import Event
from spiralwatch.model.signals import ALERT_TYPES, Advice, Signal
from spiralwatch.server.signal_log import SignalLog

MOST_ANSWERS = 32


class Unavailable(Exception):
    """The events could not be made durable just now. The sender should try again."""


@dataclass(frozen=True)
class Retention:
    idle_seconds: float = 24 * 3600
    max_sessions: int = 100_000
    signal_seconds: float = 7 * 24 * 3600


@dataclass
class SessionView:
    """The current run of a session, as its agent may see it."""

    verdict: SessionVerdict
    answers: list[Advice] = field(default_factory=list)
    steps_after_halt: int = 0
    """Tool calls and iterations that have come through this server since the halt that stands."""
    held: bool = False
    waiting: list[str] = field(default_factory=list)
    """The stages that wait on approval."""

    @property
    def is_paused(self) -> bool:
        """Whether it cannot go on until an operator answers."""
        return self.verdict.halted or self.held or bool(self.waiting)


class Backend(Protocol):
    signals: SignalLog

    async def submit(self, events: Sequence[Event], *, verdicts: bool) -> list[SessionVerdict]:
        """Returns once every event is durable, with a verdict for each session if they are wanted."""

    async def session(self, session_id: str) -> SessionView:
        """A session that is not known is one with nothing wrong."""

    async def paused(self) -> list[SessionView]:
        """Every session that cannot go on until an operator answers."""

    async def run(self) -> None:
        """The work that goes on between requests. It never returns, and the server ends if it fails."""

    def problem(self) -> str | None:
        """Why events cannot be taken just now, if they cannot."""


def tell_agent(session_id: str, event_id: str | None, verdict: Verdict) -> SessionVerdict:
    told = verdict.for_agent()
    return SessionVerdict(
        session_id=session_id,
        event_id=event_id,
        mode=told.mode,
        action=told.action,
        level=told.level,
        should_stop=told.should_stop,
        halted=told.halted,
        warning=told.warning,
        suggestion=told.suggestion,
        patterns=list(told.patterns),
        recommendation=told.recommendation,
        advice=[signal for signal in told.signals if signal.type not in ALERT_TYPES],
    )


def answers_in(signals: Iterable[Signal]) -> list[Advice]:
    return [signal for signal in signals if isinstance(signal, Advice) and signal.reason == "operator"]


def is_step(event: Event) -> bool:
    return event.type in ("tool_action", "iteration")
