"""The page's drawings. They are laid out in percentages, so that they stretch and their letters do not."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, timedelta
from typing import NamedTuple

from spiralwatch.history.renderers import words
from spiralwatch.history.renderers.markup import Markup, tag
from spiralwatch.model.history import Estimate, Period, Row, WasteReport
from spiralwatch.text.quantities import plural

_MOST_DATES = 6
_FEWEST_SLOTS = 5  # or one period would be a wall
_THINNEST = 0.8  # percent; the least waste must still show


class Measure(NamedTuple):
    """What the height of a column and the length of a bar stand for."""

    field: str
    title: str
    describe: Callable[[float], str]

    def of(self, part: Row | Period) -> float:
        return float(getattr(part, self.field))


def abridged(count: float) -> str:
    """Such as 950, 12.5k or 3M."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{float(f'{count / size:.3g}'):,g}{letter}"
    return f"{count:g}"


def _round_dollars(usd: float) -> str:
    return f"${abridged(usd)}" if usd == int(usd) else f"${usd:.4f}".removesuffix("0").removesuffix("0")


_COST = Measure("cost_usd", "Cost", _round_dollars)
_TOKENS = Measure("tokens", "Tokens", abridged)
_STEPS = Measure("steps", "Steps", abridged)
_EPISODES = Measure("episodes", "Episodes", abridged)


def measure_for(total: Row) -> Measure:
    """Cost, unless most of it is unknown."""
    if total.cost_usd and total.unpriced_tokens <= total.tokens / 2:
        return _COST
    return _TOKENS if total.tokens else _STEPS if total.steps else _EPISODES


def over_time(report: WasteReport, measure: Measure) -> Markup:
    periods, length = report.periods, timedelta(hours=report.period_hours)
    places = [(period.start - periods[0].start) / length for period in periods]
    slots = max(places[-1] + 1, _FEWEST_SLOTS)
    width, margin = 100 / slots, (slots - places[-1] - 1) / 2
    ticks = _ticks(max(map(measure.of, periods)), whole=measure is not _COST)
    every = math.ceil(len(periods) / _MOST_DATES)
    columns, dates = list[Markup](), list[Markup]()
    for number, (period, place) in enumerate(zip(periods, places, strict=True)):
        left = (margin + place) * width
        if amount := measure.of(period):
            height = max(100 * amount / ticks[-1], _THINNEST)
            box = _percent(x=left + 0.14 * width, y=100 - height, width=0.72 * width, height=height)
            columns.append(tag("rect", tag("title", _describe(period, report)), class_="fill", rx=2, **box))
        if number % every == 0:
            date, kind = _date(period, report), "date minor" if len(dates) % 2 else "date"
            dates.append(tag("text", date, class_=kind, dy=20, **_percent(x=left + width / 2, y=100)))
    levels = {tick: 100 - 100 * tick / ticks[-1] for tick in ticks}
    drawing = tag(
        "svg",
        (tag("line", class_="grid", **_percent(x1=0, x2=100, y1=y, y2=y)) for y in levels.values()),
        (
            tag("text", measure.describe(tick), class_="tick", x=-8, dy=4, **_percent(y=y))
            for tick, y in levels.items()
        ),
        columns,
        dates,
        role="img",
        aria_label=f"{measure.title} over time",
    )
    return tag("div", drawing, class_="over-time")


def bar(part: float) -> Markup:
    """`part` is from 0 to 1."""
    length = max(100 * part, _THINNEST) if part else 0
    return tag(
        "svg",
        tag("rect", class_="track", rx=4, **_percent(width=100, height=100)),
        tag("rect", class_="fill", rx=4, **_percent(width=length, height=100)),
        class_="bar",
        aria_hidden="true",
    )


def whisker(estimate: Estimate, scale: Sequence[float]) -> Markup:
    """A dot on its interval. The drawing spans the values of `scale`, and marks zero."""
    low, high = min(0, *scale), max(0, *scale)

    def at(value: float) -> float:
        return 100 * (value - low) / (high - low) if high > low else 50

    return tag(
        "svg",
        tag("line", class_="grid", **_percent(x1=0, x2=100, y1=50, y2=50)),
        tag("line", class_="zero", **_percent(x1=at(0), x2=at(0), y1=0, y2=100)),
        tag("line", class_="reach", **_percent(x1=at(estimate.low), x2=at(estimate.high), y1=50, y2=50)),
        tag("circle", class_="point", r=5, **_percent(cx=at(estimate.value), cy=50)),
        class_="whisker",
        aria_hidden="true",
    )


def _ticks(highest: float, *, whole: bool) -> list[float]:
    """Round amounts from zero to `highest` or just above, in at most four steps."""
    least = max(highest / 4, 1 if whole else 0.0001)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
    return [step * number for number in range(max(math.ceil(highest / step), 1) + 1)]


def _date(period: Period, report: WasteReport) -> str:
    start, reach = period.start.astimezone(UTC), report.periods[-1].start - report.periods[0].start
    day = f"{start.day} {start:%b}"
    if report.period_hours < 24:
        return f"{day} {start:%H:%M}"
    return f"{day} {start.year}" if reach > timedelta(days=330) else day


def _describe(period: Period, report: WasteReport) -> str:
    counts = {"episode": period.episodes, "step": period.steps, "token": period.tokens}
    parts = [plural(count, noun) for noun, count in counts.items() if count]
    if period.cost_usd:
        parts.append(words.dollars(period.cost_usd))
    return f"{_date(period, report)}: {', '.join(parts)}"


def _percent(**places: float) -> dict[str, str]:
    return {name: f"{round(place, 2):g}%" for name, place in places.items()}
