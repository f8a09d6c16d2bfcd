"""What the table and the page both say."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from spiralwatch.model.history import NO_FAILURE, Comparison, Estimate, Row, WasteReport
from spiralwatch.text.quantities import plural

HEADINGS = ("Episodes", "Sessions", "Steps", "Tokens", "Cost", "Recovered")
UNKNOWN = "unknown"


def nothing(scope: str) -> str:
    """What was looked at goes beside it, or it could be read as that nothing was."""
    return f"No loop was found. {scope}".strip()


def grouping(report: WasteReport) -> str:
    """Such as "agent", or "team" for `label:team`."""
    return report.by.removeprefix("label:")


def full_name(row: Row) -> str:
    """Programs know a cause by its `group`, so only what is shown is reworded."""
    tool = row.group.removesuffix(NO_FAILURE)
    return row.group if tool == row.group else f"{tool} (looping without an error)"


def name_of(row: Row) -> str:
    """A cause's name quotes its example, which is shown under it."""
    name = full_name(row)
    return name.replace(f": {' '.join(row.example.split())}", "", 1) if row.example else name


def moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}" if time else "-"


def span(report: WasteReport) -> str:
    start = f"From {moment(report.since)} to" if report.since else "Up to"
    return f"{start} {moment(report.until)} UTC"


def dollars(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def cost(row: Row) -> str:
    """A cost that is unknown never reads as nothing."""
    if row.cost_usd:
        return dollars(row.cost_usd) + ("+" if row.unpriced_tokens else "")
    return UNKNOWN if row.unpriced_tokens or (row.steps and not row.tokens) else dollars(0)


def share(part: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if part is None:
        return "-"
    return "<1%" if 0 < part < 0.01 else ">99%" if 0.99 < part < 1 else f"{part:.0%}"


def figures(row: Row) -> list[str]:
    """One for each of `HEADINGS`."""
    counts = (row.episodes, row.sessions, row.steps, row.tokens)
    return [*(f"{count:,}" for count in counts), cost(row), share(row.recovered)]


def remarks(report: WasteReport) -> Iterator[str]:
    """What the figures leave out."""
    total = report.total
    if total.unpriced_tokens:
        least = ", so a cost with + is a lower bound" if total.cost_usd else ""
        yield (
            f"The cost of {plural(total.unpriced_tokens, 'token')} is unknown{least}. "
            "Name the model in the events, or give its price in the policy."
        )
    elif total.steps and not (total.tokens or total.cost_usd):
        yield "The cost is unknown, since these events report neither tokens nor costs."
    if total.still_open:
        yield (
            f"Still open: {total.still_open:,} of {plural(total.episodes, 'episode')}. "
            "An open one counts with its waste so far, but not in the share that recovered."
        )
    if report.false_alarms:
        but = ", except in judging whether warnings help" if report.hold_outs else ""
        yield f"Left out: {plural(report.false_alarms, 'false alarm')}{but}."
    if report.lone_alerts:
        yield f"Left out: {plural(report.lone_alerts, 'alert')} with no episode, and so with no waste."


class Outcome(NamedTuple):
    """One thing that warned and held-out sessions are compared in."""

    field: Literal["recovered", "steps", "cost_usd"]
    title: str
    amount: Callable[[float], str]
    change: Callable[[float], str]

    def estimates(self, comparison: Comparison) -> tuple[Estimate | None, Estimate | None, Estimate | None]:
        """Of the warned, of the held out, and of their difference."""
        warned, held_out = getattr(comparison.warned, self.field), getattr(comparison.held_out, self.field)
        return warned, held_out, getattr(comparison, self.field)


def _small_dollars(usd: float) -> str:
    """What one session wastes is often a fraction of a cent."""
    return f"${abs(usd):,.{4 if 0 < abs(usd) < 0.01 else 2}f}"


_OUTCOMES = (
    Outcome("recovered", "Recovered", "{:.0%}".format, lambda part: f"{part * 100:+z.0f} pts"),
    Outcome("steps", "Steps a session", "{:,.1f}".format, "{:+z,.1f}".format),
    Outcome("cost_usd", "Cost a session", _small_dollars, lambda usd: "+-"[usd < 0] + _small_dollars(usd)),
)


def outcomes(comparison: Comparison) -> list[Outcome]:
    """Those of which something is known."""
    return [one for one in _OUTCOMES if any(known and known.high for known in one.estimates(comparison))]


def interval(estimate: Estimate, describe: Callable[[float], str]) -> str:
    return f"{describe(estimate.low).removesuffix(' pts')} to {describe(estimate.high).removesuffix(' pts')}"
