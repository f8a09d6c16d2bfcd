"""What HTTP and Kafka must each provide. Every object is used by one thread, and may block it."""

from collections.abc import Sequence
from typing import Protocol

from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.signals import Advice

FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 5.0


class Writer(Protocol):
    def write(self, events: Sequence[bytes]) -> dict[int, str]:
        """Returns the events refused for good, by index, with the reason. Raises if a retry may help."""


class AnswerSource(Protocol):
    def refresh(self) -> None:
        """Called before each round of questions."""

    def start_run(self, session_id: str) -> None:
        """Called before the first question about a run. Only that run's answers are wanted from then on."""

    def answers(self, session_id: str) -> Sequence[Advice]:
        """The session's latest operator answers, oldest first."""

    def live_policy(self, is_awaited: bool) -> LivePolicy | None:
        """Called after `answers`. None if there is no news. Unless it `is_awaited`, news may come late."""
