"""Writes CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from spiralwatch.text.terminal import legible
from spiralwatch.text.unicode import normalised

Cell = str | float | datetime | None

# An apostrophe is marked too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"[\t\r']|[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*+[-=+@\u2212]")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# A spreadsheet would make 7 of 007, a date of 3-1 or SEPT2, and 1200 of 12e2.
_VALUE = re.compile(
    rf"(?=.*\d)(?>[-+\d\s.,:/%()$€£¥]|(?<=\d)[etz]|[ap]m|{_MONTH})++|true|false|#[a-z/0]++[!?]?",
    re.IGNORECASE,
)
# Where the comma is the decimal mark, a spreadsheet starts a new cell at a semicolon, quoted or not.
_AFTER_A_SEMICOLON = re.compile(r'(?<=;)(?=[ "]*+[-=+@])')


def csv_of(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_written, row) for row in (columns, *rows))
    return text.getvalue()


def unmarked(cell: str) -> str:
    """The text that `csv_of` wrote as this cell. An apostrophe that it would not have put there stays."""
    text = cell.removeprefix("'").replace(";'", ";")
    return text if _marked(text) == cell else cell


def _written(value: Cell) -> str:
    match value:
        case None:
            return ""
        case str():
            return _marked(value)
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        case int():
            return str(value)
        case _:
            return f"{value:.6f}".rstrip("0").removesuffix(".")


def _marked(text: str) -> str:
    plain = normalised(text)  # A full-width = starts a formula too.
    mark = "'" if _FORMULA.match(plain) or _VALUE.fullmatch(plain.strip()) else ""
    return mark + _AFTER_A_SEMICOLON.sub("'", legible(text))
