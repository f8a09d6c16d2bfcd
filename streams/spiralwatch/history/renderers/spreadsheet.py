"""A report as CSV, in which names and examples stay text when a spreadsheet opens it."""

import csv
import io
import re
from datetime import UTC, datetime

from spiralwatch.history.renderers.words import legible
from spiralwatch.model.history import WasteReport
from spiralwatch.text.unicode import normalised

_COLUMNS = ("group", "episodes", "sessions", "steps", "tokens", "cost_usd", "recovered")
_OF_A_CAUSE = ("example", "first_seen", "last_seen")

# An apostrophe is marked too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"[\t\r']|[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*+[-=+@\u2212]")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# A spreadsheet would make 7 of 007, a date of 3-1 or SEPT2, and 1200 of 12e2.
_VALUE = re.compile(
    rf"(?=.*\d)(?:[-+\d\s.,:/%()$€£¥]|(?<=\d)[etz]|[ap]m|{_MONTH})++|true|false|#[a-z/0]++[!?]?",
    re.IGNORECASE,
)
# Where the comma is the decimal mark, a spreadsheet starts a new cell at a semicolon, quoted or not.
_AFTER_A_SEMICOLON = re.compile(r'(?<=;)(?=[ "]*+[-=+@])')


def as_csv(report: WasteReport) -> str:
    columns = (*_COLUMNS, *(_OF_A_CAUSE if report.by == "cause" else ()), "unpriced_tokens")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(getattr(row, column)) for column in columns] for row in report.rows)
    return text.getvalue()


def _cell(value: str | float | datetime | None) -> str:
    match value:
        case None:
            return ""
        case str():
            return _as_text(value)
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        case int():
            return str(value)
        case _:
            return f"{value:.6f}".rstrip("0").removesuffix(".")


def _as_text(text: str) -> str:
    plain = normalised(text)  # A full-width = starts a formula too.
    mark = "'" if _FORMULA.match(plain) or _VALUE.fullmatch(plain.strip()) else ""
    return mark + _AFTER_A_SEMICOLON.sub("'", legible(text))
