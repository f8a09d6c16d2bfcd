"""What `spiralwatch shadow` finds, in the shapes that it prints as JSON."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Self

from spiralwatch.model.signals import Alert, Mode, Record, Severity, Wasted


class Opening(Record):
    """An episode's first alert."""

    step: int
    severity: Severity
    mode: Mode
    patterns: list[str]
    summary: str
    time: datetime | None

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return cls(
            step=alert.step,
            severity=alert.severity,
            mode=alert.mode,
            patterns=[match.pattern for match in alert.patterns],
            summary=alert.patterns[0].summary,
            time=alert.time,
        )

    def is_like(self, other: "Opening") -> bool:
        return (self.step, self.severity, self.mode) == (other.step, other.severity, other.mode)


class Difference(Record):
    """One that is `gained` or `lost` comes again as `changed` if the other side opens it after all."""

    type: Literal["gained", "lost", "changed"]
    session_id: str
    """Or a group's address."""
    agent: str | None
    in_force: Opening | None
    candidate: Opening | None


class Tally(Record):
    """Episodes, and the waste that only the candidate counts, or only the policy in force."""

    same: int = 0
    changed: int = 0
    gained: int = 0
    lost: int = 0
    waste_gained: Wasted = Wasted()
    waste_lost: Wasted = Wasted()

    @staticmethod
    def of_one(outcome: str, in_force: Wasted, candidate: Wasted) -> "Tally":
        waste = {"waste_gained": candidate.less(in_force), "waste_lost": in_force.less(candidate)}
        return Tally.model_validate({outcome: 1, **waste})

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            same=self.same + other.same,
            changed=self.changed + other.changed,
            gained=self.gained + other.gained,
            lost=self.lost + other.lost,
            waste_gained=_together(self.waste_gained, other.waste_gained),
            waste_lost=_together(self.waste_lost, other.waste_lost),
        )


class Row(Tally):
    agent: str | None
    pattern: str
    """The first of the opening alert, under the policy in force if that opened the episode too."""


class Summary(Record):
    type: Literal["summary"] = "summary"
    events: int
    in_force_digest: str
    candidate_digest: str
    total: Tally
    rows: list[Row]
    """Those with the most differences first."""

    @classmethod
    def of(
        cls, events: int, in_force: str, candidate: str, tallies: Mapping[str | None, Mapping[str, Tally]]
    ) -> Self:
        rows = [
            Row(agent=agent, pattern=pattern, **dict(tally))
            for agent, by_pattern in tallies.items()
            for pattern, tally in by_pattern.items()
        ]
        rows.sort(key=lambda row: (-(row.gained + row.lost + row.changed), row.agent or "", row.pattern))
        total = sum(rows, Tally())
        return cls(
            events=events, in_force_digest=in_force, candidate_digest=candidate, total=total, rows=rows
        )


def _together(one: Wasted, other: Wasted) -> Wasted:
    amounts = {name: amount + getattr(other, name) for name, amount in one}
    return Wasted(**amounts | {"cost_usd": round(amounts["cost_usd"], 6)})
