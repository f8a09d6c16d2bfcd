"""What HTTP and Kafka must each provide. Every object is used by one thread, and may block it."""

from collections.abc import Sequence
from typing import Protocol

from spiralwatch.model.signals import Advice

FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 5.0


class Writer(Protocol):
    def write(self, events: Sequence[bytes]) -> dict[int, str]:
        """Returns the events refused for good, by index, with the reason. Raises if a retry may help."""


class AnswerSource(Protocol):
    def refresh(self) -> None:
        """Called before each round of questions."""

    def forget_ended_run(self, session_id: str) -> None:
        """Called before a new guard first asks, so that the halt of an earlier run does not come back."""

    def answers(self, session_id: str) -> Sequence[Advice]:
        """The session's latest operator answers, oldest first."""
