"""One loop, from its first alert until it clears.

Every iteration that shows a pattern is published. Tool calls come too fast for that, so they are paced:

    looping step                        published
    the first                           warning
    `critical_after_steps` later        critical
    10, then 20, then 40... later       critical
    a blameless one                     warning, only if it opens the episode
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from spiralwatch.detectors.meter import Meter
from spiralwatch.model.signals import Action, PatternMatch, Severity, Wasted
from spiralwatch.model.thresholds import Profile


class Concern(NamedTuple):
    """The gist of an alert."""

    severity: Severity
    patterns: list[str]
    summary: str | None

    @classmethod
    def of(cls, severity: Severity, matches: Sequence[PatternMatch]) -> "Concern":
        return cls(severity, [match.pattern for match in matches], matches[0].summary)


class Episode(Struct, array_like=True):
    id: str
    since: Meter
    until: Meter  # at the last looping step, so that a recovery is not counted as waste
    action: Action = "continue"  # of the last alert
    levels_added: int = 0
    looping_steps: int = 0
    other_steps_running: int = 0
    criticals: int = 0
    concern: Concern | None = None  # of the last alert

    @property
    def wasted(self) -> Wasted:
        return self.until.spent_since(self.since)

    @property
    def severity(self) -> Severity:
        return "critical" if self.criticals else "warning"

    def count_looping_step(self, profile: Profile) -> bool:
        """Returns whether an alert is due."""
        self.looping_steps += 1
        gaps = profile.repeat_critical_after_steps * (2**self.criticals - 1)
        if self.looping_steps > profile.critical_after_steps + gaps:
            self.criticals += 1
            return True
        return self.looping_steps == 1


class PastEpisode(Struct, array_like=True, frozen=True, gc=False):
    """What outlasts an episode, or an alert that stood alone."""

    id: str | None
    levels: int  # that it added and did not give back
    since: Meter = Meter()
    until: Meter = Meter()


def spent_in_both(episode: Episode, others: Iterable[Episode | PastEpisode]) -> Meter:
    """Iterations are made of tool calls, so their episodes can cover the same tokens. Steps are their own."""
    shared, reached = Meter(), episode.since
    for other in sorted(others, key=lambda one: (one.since.tokens, one.since.micro_usd)):
        start = reached.at_least(other.since)
        reached = start.at_least(other.until.at_most(episode.until))
        shared += reached - start
    return Meter(tokens=shared.tokens, micro_usd=shared.micro_usd, unpriced_tokens=shared.unpriced_tokens)


class GroupEpisode(Episode, array_like=True):
    session_id: str = ""  # of the member that opened it, which all its signals carry
    patterns: list[str] = []  # all that it has had
    idle_since_ms: int | None = None  # when the last of those involved ended
