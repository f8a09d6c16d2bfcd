"""A report as plain lines. Rich's tables are not used, since an example must run under every column."""

import io
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from spiralwatch.history.renderers import words
from spiralwatch.model.history import Comparison, Row, WasteReport
from spiralwatch.text.terminal import printable

_GAP = "  "
_INDENT = "    "
_WIDEST_NAME = 60
_NARROWEST = 20


def as_table(report: WasteReport, scope: str, width: int) -> str:
    screen = _Screen(max(width, _NARROWEST))
    screen.say(f"Waste by {words.grouping(report)}. {words.span(report)}. {scope if report.rows else ''}")
    if report.trouble:
        screen.say(f"This may be out of date: {report.trouble}")
    screen.skip()
    if report.rows:
        _show_rows(screen, report)
    else:
        screen.say(words.nothing(scope))
    if remarks := list(words.remarks(report)):
        screen.skip()
        for remark in remarks:
            screen.say(remark)
    for comparison in report.hold_outs:
        screen.skip()
        _show_comparison(screen, comparison)
    return "\n".join(screen.lines) + "\n"


class _Screen:
    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []
        self._console = Console(file=io.StringIO())

    def say(self, text: str, indent: str = "") -> None:
        wrapped = Text(printable(text)).wrap(self._console, self.width - len(indent))
        self.lines += [(indent + line.plain).rstrip() for line in wrapped]

    def skip(self) -> None:
        self.lines.append("")


class _Columns:
    """A name, and figures to its right. The first of `rows` holds the headings."""

    def __init__(self, screen: _Screen, rows: Sequence[Sequence[str]]) -> None:
        self._screen = screen
        self._headings = rows[0][1:]
        longest, *self._widths = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
        figures = sum(self._widths) + len(_GAP) * len(self._widths)
        self._name_width = min(longest, _WIDEST_NAME, screen.width - figures)
        self._rule = "-" * min(self._name_width + figures, screen.width)

    def show(self, name: str, *figures: str) -> None:
        if self._name_width < 0:
            self._stack(name, figures)
            return
        if cell_len(name := printable(name)) > self._name_width:  # It is never cut, or two could look alike.
            self._screen.say(name)
            name = ""
        cells = (figure.rjust(width) for figure, width in zip(figures, self._widths, strict=True))
        self._screen.lines.append(_GAP.join([set_cell_size(name, self._name_width), *cells]).rstrip())

    def rule(self) -> None:
        self._screen.lines.append(self._rule)

    def _stack(self, name: str, figures: Sequence[str]) -> None:
        """For a screen too narrow for the figures alone."""
        if list(figures) != list(self._headings):
            self._screen.say(name)
            for heading, figure in zip(self._headings, figures, strict=True):
                self._screen.say(f"{heading}: {figure}", _INDENT)


def _show_rows(screen: _Screen, report: WasteReport) -> None:
    headings = [words.grouping(report).capitalize(), *words.HEADINGS]
    rows = [[printable(words.name_of(row)), *words.figures(row)] for row in report.rows]
    total = ["Total", *words.figures(report.total)]
    columns = _Columns(screen, [headings, *rows, total])
    columns.show(*headings)
    columns.rule()
    for row, cells in zip(report.rows, rows, strict=True):
        columns.show(*cells)
        for detail in _details(row) if report.by == "cause" else ():
            screen.say(detail, _INDENT)
    columns.rule()
    columns.show(*total)


def _details(cause: Row) -> Iterator[str]:
    if cause.example:
        yield cause.example
    if cause.first_seen:
        yield f"first seen {words.moment(cause.first_seen)}, last {words.moment(cause.last_seen)}"


def _show_comparison(screen: _Screen, comparison: Comparison) -> None:
    screen.say(f"Do warnings help {comparison.agent}? {comparison.conclusion}")
    headings = ["", "Warned", "Held out", "Difference", "95% interval"]
    rows = [["Sessions", f"{comparison.warned.sessions:,}", f"{comparison.held_out.sessions:,}", "", ""]]
    if any(cut_short := (comparison.warned.cut_short, comparison.held_out.cut_short)):
        rows.append(["Cut short", *(f"{count:,}" for count in cut_short), "", ""])
    for outcome in words.outcomes(comparison):
        *arms, difference = outcome.estimates(comparison)
        change = ["-", "-"]
        if difference:
            change = [outcome.change(difference.value), words.interval(difference, outcome.change)]
        rows.append([outcome.title, *(outcome.amount(arm.value) if arm else "-" for arm in arms), *change])
    columns = _Columns(screen, [headings, *rows])
    for cells in (headings, *rows):
        columns.show(*cells)
