"""A report as one HTML file, with no script and no outside request. The console shows its `<main>` too."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from spiralwatch.history.renderers import charts, words
from spiralwatch.history.renderers.charts import Measure
from spiralwatch.history.renderers.markup import Content, Markup, exact, tag
from spiralwatch.model.history import OTHERS, Comparison, Estimate, Row, WasteReport
from spiralwatch.text.quantities import plural

_MOST_BARS = 6
_MOST_FURTHER_ROWS = 10
_SUMMED = ("episodes", "steps", "tokens", "cost_usd", "unpriced_tokens")

_TITLE = "What loops wasted"
_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta name="color-scheme" content="light dark">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
# The style sheet keeps to `.report`, since in the console the page around it is not its own.
_AROUND = """\
body { margin: 0; padding: clamp(1rem, 4vw, 2.5rem) 1rem; background: light-dark(#f5f6f8, #101318); }
@media print { :root { font-size: 12px; } body { padding: 0; background: #fff; } }
"""
_HOW_TO_READ = (
    "An episode is one stretch in which an agent went round in circles. Its waste is what it spent from the "
    "start of the loop to the last looping step, and what two episodes share is counted once. Recovered is "
    "the share of the finished loops that the agent got out of by itself."
)
_HOW_TO_COMPARE = (
    "Sessions are held out by a hash of their id, and those hear no warning. Each dot is an estimate, and "
    "its line is the 95% interval. A difference whose line crosses the dashed zero may be chance."
)


def as_page(report: WasteReport, others: Sequence[WasteReport], scope: str) -> str:
    style = tag("style", Markup(_AROUND + _style_sheet()))
    head = tag("head", _HEAD, tag("title", f"{_TITLE} · spiralwatch"), style)
    main = tag("main", _sections(report, others, scope), class_="report")
    return f"<!doctype html>\n{tag('html', head, tag('body', main), lang='en')}\n"


@cache
def _style_sheet() -> str:
    return (files("spiralwatch.history") / "report.css").read_text(encoding="utf-8")


def _sections(report: WasteReport, others: Sequence[WasteReport], scope: str) -> Iterator[Markup]:
    about = f"{words.span(report)}. {scope if report.rows else ''}".strip()
    yield tag("div", tag("h1", _TITLE), _aside(about), class_="masthead")
    if report.trouble:
        yield tag("p", f"This may be out of date: {report.trouble}", class_="caution")
    measure = charts.measure_for(report.total)
    yield _headline(report.total, measure)
    if report.rows:
        yield tag("div", _over_time(report, measure), _ranking(report, measure), class_="panels lead")
        yield _table(report, len(report.rows))
        yield from (_table(other, _MOST_FURTHER_ROWS) for other in others if other.by == "cause")
        if any(rankings := [_ranking(other, measure) for other in others if other.by != "cause"]):
            yield tag("div", rankings, class_="panels")
    else:
        yield tag("p", words.nothing(scope), class_="panel nothing")
    if report.hold_outs:
        yield _panel("Do warnings help?", _aside(_HOW_TO_COMPARE), map(_comparison, report.hold_outs))
    yield tag("div", map(_aside, [*words.remarks(report), _HOW_TO_READ]), class_="remarks")


def _headline(total: Row, measure: Measure) -> Markup:
    """What the charts measure comes first, so that an unknown cost does not lead."""
    unpriced = f"{plural(total.unpriced_tokens, 'token')} unpriced" if total.unpriced_tokens else None
    unreported = "none was reported" if total.steps and not total.tokens else None
    still_open = f"; {total.still_open:,} still open" if total.still_open else ""
    where = f"in {plural(total.sessions, 'session')}" if total.episodes else "no session looped"
    tiles = [
        ("Cost", words.cost(total), unpriced or (None if total.cost_usd else unreported) or "spent in loops"),
        ("Episodes", f"{total.episodes:,}", where),
        ("Steps", f"{total.steps:,}", "that led nowhere"),
        ("Tokens", f"{total.tokens:,}", unreported or "spent in loops"),
        ("Recovered", words.share(total.recovered), f"of finished loops{still_open}"),
    ]
    tiles.sort(key=lambda tile: tile[0] != measure.title)
    return tag(
        "dl",
        (
            tag("div", tag("dt", name), tag("dd", figure), tag("dd", gloss, class_="aside"), class_="panel")
            for name, figure, gloss in tiles
        ),
        class_="headline",
    )


def _over_time(report: WasteReport, measure: Measure) -> Markup | None:
    if not report.periods:
        return None
    days, hours = divmod(report.period_hours, 24)
    length = plural(report.period_hours, "hour") if hours else plural(days, "day")
    about = _aside(f"A column is {length}, in UTC. An episode counts when it began.")
    return _panel(f"{measure.title} over time", about, charts.over_time(report, measure))


def _ranking(report: WasteReport, measure: Measure) -> Markup | None:
    if len(report.rows) < 2:  # One bar would only say the total again.
        return None
    rows = sorted(report.rows, key=lambda row: (row.group == OTHERS, -measure.of(row)))
    whole = measure.of(report.total) or 1

    def item(name: Content, row: Row) -> Markup:
        amount = measure.of(row)
        figure = words.cost(row) if measure.field == "cost_usd" else f"{amount:,.0f}"
        share = None if figure == words.UNKNOWN else tag("span", words.share(amount / whole), class_="aside")
        amounts = tag("span", tag("b", figure), " ", share)
        return tag("li", name, amounts, charts.bar(amount / whole))

    shown = len(rows) if len(rows) <= _MOST_BARS else _MOST_BARS - 1
    items = [item(tag("bdi", words.full_name(row), title=words.full_name(row)), row) for row in rows[:shown]]
    if rest := rows[shown:]:
        sums = {field: sum(getattr(row, field) for row in rest) for field in _SUMMED}
        items.append(item(tag("span", "all others", class_="aside"), rest[0].model_copy(update=sums)))
    return _panel(f"{measure.title} by {words.grouping(report)}", tag("ol", items, class_="ranking"))


def _table(report: WasteReport, most: int) -> Markup:
    name = words.grouping(report)
    headings = tag("tr", (tag("th", one, scope="col") for one in (name.capitalize(), *words.HEADINGS)))
    rows = (
        tag("tr", _cells(_name(row, report), row), data_group=row.group, data_key=row.key and exact(row.key))
        for row in report.rows[:most]
    )
    total = tag("tr", _cells("Total", report.total))
    table = tag("table", tag("thead", headings), tag("tbody", rows), tag("tfoot", total), data_by=report.by)
    cut = f"Only the first {most} are listed, and the total is of all."
    return _panel(f"By {name}", _aside(cut) if report.rows[most:] else None, table)


def _name(row: Row, report: WasteReport) -> Iterator[Markup]:
    yield tag("bdi", words.name_of(row))
    if report.by != "cause":
        return
    if row.example:
        yield tag("code", row.example)
    if row.first_seen:
        first, last = (tag("time", words.moment(time)) for time in (row.first_seen, row.last_seen))
        yield _aside("First seen ", first, ", last ", last)


def _cells(name: Content, row: Row) -> Iterator[Markup]:
    yield tag("th", name, scope="row")
    for heading, figure in zip(words.HEADINGS, words.figures(row), strict=True):
        yield tag("td", figure, data_heading=heading)


def _comparison(comparison: Comparison) -> Markup:
    warned, held_out = comparison.warned, comparison.held_out
    counts = f"Sessions with a loop: {warned.sessions:,} warned, {held_out.sessions:,} held out."
    if warned.cut_short or held_out.cut_short:
        counts += (
            f" Operators cut {warned.cut_short:,} and {held_out.cut_short:,} of them short, "
            "which widens the intervals of the differences."
        )
    return tag(
        "div",
        tag("h3", tag("bdi", comparison.agent)),
        tag("p", comparison.conclusion),
        _aside(counts),
        tag("div", (_outcome(one, comparison) for one in words.outcomes(comparison)), class_="outcomes"),
        class_="comparison",
    )


def _outcome(outcome: words.Outcome, comparison: Comparison) -> Markup:
    warned, held_out, difference = outcome.estimates(comparison)
    scale = [1] if outcome.field == "recovered" else [arm.high for arm in (warned, held_out) if arm]
    reach = max(abs(difference.low), abs(difference.high)) if difference else 0

    def line(kind: str, name: str, estimate: Estimate | None) -> Markup:
        if not estimate:
            return tag("li", tag("span", name), tag("span", "too few sessions", class_="aside"), class_=kind)
        describe, ends = (outcome.change, [-reach, reach]) if kind == "change" else (outcome.amount, scale)
        bounds = tag("span", f"({words.interval(estimate, describe)})", class_="aside")
        amounts = tag("span", tag("b", describe(estimate.value)), " ", bounds)
        return tag("li", tag("span", name), amounts, charts.whisker(estimate, ends), class_=kind)

    lines = [
        line("warned", "Warned", warned),
        line("held-out", "Held out", held_out),
        line("change", "Difference", difference),
    ]
    return tag("div", tag("h4", outcome.title), tag("ol", lines))


def _panel(title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), content, class_="panel")


def _aside(*content: Content) -> Markup:
    return tag("p", content, class_="aside")
