"""A report as text for a terminal, a spreadsheet, a program or a browser."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from spiralwatch.history.renderers.page import as_page
from spiralwatch.history.renderers.table import as_table
from spiralwatch.history.selection import EpisodeSelection
from spiralwatch.model.history import WasteReport
from spiralwatch.text.spreadsheet import csv_of

MEDIA_TYPES = {"table": "text/plain", "csv": "text/csv", "json": "application/json", "html": "text/html"}

_COLUMNS = ("group", "episodes", "sessions", "steps", "tokens", "cost_usd", "recovered")
_OF_A_CAUSE = ("example", "first_seen", "last_seen")
_UNKNOWNS = ("unpriced_tokens", "still_open")
_ON_A_PAGE = ("cause", "agent", "tool", "pattern")


def present(
    report: WasteReport,
    selection: EpisodeSelection,
    format: str,  # noqa: A002
    report_on: Callable[[EpisodeSelection], WasteReport] | None,
    *,
    caveat: str = "",
    width: int = 80,
) -> str:
    """The report on a selection, as the command and the route give it.

    `report_on` makes a page's further groupings. With none, the page has only the report's own.
    """
    others = []
    if report_on and format == "html" and report.rows:
        others = [report_on(replace(selection, by=by)) for by in _ON_A_PAGE if by != selection.by]
    return render(report, format, others=others, scope=f"{selection.scope} {caveat}".strip(), width=width)


def render(
    report: WasteReport,
    format: str,  # noqa: A002
    *,
    others: Sequence[WasteReport] = (),
    scope: str = "",
    width: int = 80,
) -> str:
    """`others` are the same episodes grouped in other ways, which a page shows as further sections.

    `scope` tells the reader of a table or a page which episodes were chosen. `width` is the terminal's.
    """
    match format:
        case "table":
            return as_table(report, scope, width)
        case "csv":
            return _as_csv(report)
        case "json":
            return report.model_dump_json()
        case "html":
            return as_page(report, others, scope)
    raise ValueError(f"format: {format!r:.40} is not one of {', '.join(MEDIA_TYPES)}")


def _as_csv(report: WasteReport) -> str:
    columns = (*_COLUMNS, *(_OF_A_CAUSE if report.by == "cause" else ()), *_UNKNOWNS)
    return csv_of(columns, ([getattr(row, column) for column in columns] for row in report.rows))
