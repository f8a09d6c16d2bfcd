"""The answer to one event."""

from collections.abc import Sequence
from dataclasses import dataclass

from spiralwatch.model.signals import Action, Mode, PatternMatch, Recommendation, Signal


@dataclass(slots=True)
class Verdict:
    """Falsy when all is well. A looping step gets a warning here even when no alert is published for it."""

    mode: Mode
    level: int
    signals: Sequence[Signal] = ()
    patterns: Sequence[PatternMatch] = ()
    warning: str | None = None
    suggestion: str | None = None
    recommendation: Recommendation | None = None
    duplicate: bool = False

    @property
    def action(self) -> Action:
        return self.recommendation.action if self.recommendation else "continue"

    def __bool__(self) -> bool:
        return self.recommendation is not None
