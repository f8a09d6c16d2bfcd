"""An evaluation as tables. A figure with nothing to count among is left out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from spiralwatch.evaluation.figures import LONG_RUN_STEPS, Evaluation, Figures, Judged, PolicyResult, Rate
from spiralwatch.model.outcomes import Outcome
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable

_MOST_LISTED = 20

_RATES = {
    "flagged": "Sessions flagged",
    "stopped": "Sessions stopped",
    "spirals_caught": "Loops caught",
    "healthy_flagged": "Healthy flagged",
    "failures_flagged": "Failures flagged",
    "failures_stopped": "Failures stopped",
    "successes_flagged": "Successes flagged",
    "successes_stopped": "Successes stopped",
    "long_successes_flagged": f"Successes of {LONG_RUN_STEPS}+ steps flagged",
    "long_successes_stopped": f"Successes of {LONG_RUN_STEPS}+ steps stopped",
}
_BREAKDOWN = ("flagged", "spirals_caught", "healthy_flagged", "successes_stopped")
_CUTS: dict[Outcome, str] = {
    "failure": "saved in failures",
    "success": "cut from successes",
    "unknown": "cut, outcome unknown",
}
_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "steps": ("Steps", "{:,}".format),
    "tokens": ("Tokens", "{:,}".format),
    "cost_usd": ("Cost", "${:,.2f}".format),
    "time_ms": ("Time", lambda ms: str(timedelta(seconds=round(min(ms, 1e16) / 1000)))),
}


def render_evaluation(evaluation: Evaluation) -> Iterator[RenderableType]:
    results = evaluation.policies
    names = [result.name for result in results]
    yield from table(
        f"{plural(evaluation.sessions, 'session')} in {plural(evaluation.events, 'event')}. "
        "Flagged: any alert. Stopped: a critical one.",
        ["", *names],
        list(_summary(results)),
    )
    for result in results:
        yield from _details(result, f" under {result.name}" if len(results) > 1 else "")
    if len(results) > 1:
        rows = [[row[0].session_id, _known(row[0]), *map(_alerts, row)] for row in evaluation.differences]
        yield from _listing("Sessions on which the policies differ", ["Session", "Known", *names], rows)
        if not rows:
            yield "The policies agree on every session."
    if not (results[0].overall.spirals_caught.of or results[0].overall.healthy_flagged.of):
        yield "No session is labelled. Pass --labels FILE to see misses and false alarms."


def _summary(results: Sequence[PolicyResult]) -> Iterator[list[str]]:
    columns = [result.overall for result in results]
    first = columns[0]
    for name, title in _RATES.items():
        if getattr(first, name).of:
            yield [title, *(rate(getattr(figures, name)) for figures in columns)]
    if any(figures.delays_measured for figures in columns):
        yield ["Median delay", *map(delay, columns)]
    sessions = {"failure": first.failures_flagged.of, "success": first.successes_flagged.of}
    sessions["unknown"] = first.flagged.of - sum(sessions.values())
    for outcome, effect in _CUTS.items():
        for measure, (title, spell) in _MEASURES.items():
            rates = [getattr(figures.after_first_critical[outcome], measure) for figures in columns]
            if sessions[outcome] and rates[0].of:
                yield [f"{title} {effect}", *(rate(part, spell) for part in rates)]


def _details(result: PolicyResult, under: str) -> Iterator[RenderableType]:
    if any(result.by_agent):
        yield from _breakdown("Agent", under, result.by_agent, result.overall)
    yield from _breakdown("Pattern", under, result.by_pattern, result.overall)
    lists = {
        "Healthy sessions flagged": result.false_alarms,
        "Successes stopped": result.successes_stopped,
        "Loops missed": result.missed,
        "Flagged sessions with no label": [judged for judged in result.flagged if not judged.label],
    }
    for title, sessions in lists.items():
        rows = [[one.session_id, _known(one), f"{one.steps:,}", _alerts(one)] for one in sessions]
        yield from _listing(title + under, ["Session", "Known", "Steps", "Alerts"], rows)


def _breakdown(
    kind: str, under: str, groups: Mapping[str, Figures], overall: Figures
) -> Iterator[RenderableType]:
    names = [name for name in _BREAKDOWN if getattr(overall, name).of]
    header = [kind, *(_RATES[name] for name in names)]
    rows = [
        [key or "(none)", *(rate(getattr(group, name)) for name in names)] for key, group in groups.items()
    ]
    if overall.failures_flagged.of:
        header.append("Steps saved")
        for row, group in zip(rows, groups.values(), strict=True):
            row.append(rate(group.after_first_critical["failure"].steps))
    yield from table(f"By {kind.lower()}{under}", header, rows)


def _listing(title: str, header: list[str], rows: list[list[str]]) -> Iterator[RenderableType]:
    more = f" (the first {_MOST_LISTED}; --format json has all)" if len(rows) > _MOST_LISTED else ""
    yield from table(f"{title}: {len(rows):,}{more}", header, rows[:_MOST_LISTED])


def table(title: str, header: list[str], rows: list[list[str]]) -> Iterator[RenderableType]:
    if not rows:
        return
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in header:
        grid.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    yield from (Text(printable(title), "bold"), grid, "")


def rate(part: Rate, spell: Callable[[float], str] = "{:,}".format) -> str:
    return "-" if part.percent is None else f"{part.percent}% ({spell(part.count)} of {spell(part.of)})"


def delay(figures: Figures) -> str:
    if figures.median_delay is None:
        return "-"
    unit = "step" if figures.median_delay == 1 else "steps"
    return f"{figures.median_delay:g} {unit} (over {plural(figures.delays_measured, 'loop')})"


def _known(judged: Judged) -> str:
    label = f"spiral from {judged.onset}" if judged.label == "spiral" and judged.onset else judged.label
    return ", ".join(fact for fact in (label, judged.outcome) if fact and fact != "unknown") or "-"


def _alerts(judged: Judged) -> str:
    if not judged.patterns:
        return "none"
    critical = "" if judged.first_critical is None else f", critical at {judged.first_critical}"
    return f"at {judged.first_alert}{critical}: {', '.join(judged.patterns)}"
