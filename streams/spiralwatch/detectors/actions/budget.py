from typing import NamedTuple

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.meter import MICRO, Meter
from spiralwatch.model.thresholds import Profile


class Spending(NamedTuple):
    granted: Meter  # where the meter stood when the budget began
    before: Meter
    now: Meter


class Use(NamedTuple):
    measure: str
    used: float
    limit: float

    def __str__(self) -> str:
        return f"{self.used:,.10g} of its {self.limit:,.10g} {self.measure.replace('cost_usd', 'US dollars')}"


def has_budget(profile: Profile) -> bool:
    return bool(profile.max_steps or profile.max_tokens or profile.max_cost_usd or profile.max_minutes)


def uses(spending: Spending, profile: Profile) -> list[Use]:
    """How much has been used of each limit that is set."""
    now, granted = spending.now, spending.granted
    measures = (
        ("steps", now.steps_since(granted), profile.max_steps),
        ("tokens", now.tokens - granted.tokens, profile.max_tokens),
        ("cost_usd", (now.micro_usd - granted.micro_usd) / MICRO, profile.max_cost_usd),
        ("minutes", round((now.ms - granted.ms) / 60_000, 3), profile.max_minutes),
    )
    return [Use(measure, used, limit) for measure, used, limit in measures if limit]


def _check(spending: Spending, profile: Profile) -> Finding | None:
    over = [use for use in uses(spending, profile) if use.used > use.limit]
    if not over:
        return None
    return Finding(
        summary=f"The session has used {' and '.join(map(str, over))}.",
        evidence=over[0]._asdict(),
        constraint="Wrap up: finish what is in hand and report what is left.",
        since=spending.before,
    )


BUDGET = Detector(
    pattern="BUDGET",
    finds="The session has passed a limit on steps, tokens, cost or time. None is set by default. "
    "Advice with the reason `budget_near` comes first. An operator's `continue`, `accept` or `skip` "
    "grants the budget again.",
    example="With `max_cost_usd = 5`, the call that takes the session to $5.02.",
    thresholds=("max_steps", "max_tokens", "max_cost_usd", "max_minutes", "budget_near_share"),
    false_alarms="A long task that is going well. Time includes any spent waiting for a person.",
    check=_check,
)
