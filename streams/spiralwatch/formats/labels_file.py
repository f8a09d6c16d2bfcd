"""Reads what people know of their runs, from JSON Lines or from CSV as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import islice, product
from pathlib import Path

from spiralwatch.evaluation.truth import Label, Truth
from spiralwatch.formats.encodings import from_windows_1252
from spiralwatch.formats.json_frames import Damage, Framer, Line
from spiralwatch.formats.reader import BadRecord
from spiralwatch.formats.source import SourceError, read_text_chunks
from spiralwatch.formats.spellings import read_count, snake_case
from spiralwatch.model.outcomes import read_outcome
from spiralwatch.text.spreadsheet import unmarked

MAX_LABELS_BYTES = 64 * 1024 * 1024

_HEADER_WITHIN_LINES = 50
_DELIMITERS = ",;\t|"
_COLUMNS = {"sessionid": "session_id", "session": "session_id"} | {
    name: name for name in ("label", "outcome", "onset", "due")
}
_LABELS: dict[str, Label | None] = {
    "spiral": "spiral",
    "healthy": "healthy",
    "borderline": None,
    "unsure": None,
}
_BLANKS = {"", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "-", "\u2013", "\u2014", "?"}
_POINT_OR_THOUSANDS = re.compile(r"\d+\.\d{3}")
_EXPECTED = "it needs session_id and at least one of label and outcome, as CSV columns or JSON fields"

_Row = tuple[int, Mapping[str, object]]


def read_labels(path: str | Path) -> tuple[dict[str, Truth], list[BadRecord]]:
    """What is known of each session, and every row that could not be used."""
    try:
        data = _read_all(path)
    except SourceError as error:
        return {}, [BadRecord(str(path), 0, str(error))]
    truths: dict[str, Truth] = {}
    problems = []
    for row in _rows(data):
        if isinstance(row, Damage):
            problems.append(BadRecord(str(path), *row))
            continue
        try:
            _take(row[1], truths)
        except ValueError as error:
            problems.append(BadRecord(str(path), row[0], str(error)))
    # This also drops what is no session at all, such as a row of totals.
    truths = {name: truth for name, truth in truths.items() if truth.label or truth.outcome}
    if not (problems or truths):
        problems.append(BadRecord(str(path), 0, f"holds no label or outcome; {_EXPECTED}"))
    return truths, problems


def _read_all(path: str | Path) -> bytes:
    data = bytearray()
    for chunk in read_text_chunks(path):
        data += chunk
        if len(data) > MAX_LABELS_BYTES:
            raise SourceError(f"is over the limit of {MAX_LABELS_BYTES:,} bytes; drop the columns not read")
    return from_windows_1252(bytes(data))


def _rows(data: bytes) -> Iterator[_Row | Damage]:
    text = io.StringIO(data.decode(errors="replace").replace("\ufeff", "").rstrip("\0\x1a"), newline=None)
    # A title, or Excel's `sep=;`, may stand above the header.
    top = list(islice(text, _HEADER_WITHIN_LINES))
    for (index, line), delimiter in product(enumerate(top), _DELIMITERS):
        header = [_column(cell.strip().strip("\"'")) for cell in line[:10_000].split(delimiter)]
        if "session_id" in header and {"label", "outcome"} & set(header) and not line.startswith('{"'):
            text.seek(0)
            return _csv_rows(islice(text, index, None), delimiter, index)
    return _json_rows(data) if b"{" in data else iter(())


def _csv_rows(lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[_Row | Damage]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        header = [_column(cell) for cell in next(reader)]
        for cells in reader:
            is_comment = len(cells) == 1 and cells[0].startswith("#")
            if not is_comment and [_column(cell) for cell in cells] != header:
                named = {name: unmarked(cell) for name, cell in zip(header, cells, strict=False) if name}
                yield skipped + reader.line_num, named
    except csv.Error as error:
        yield Damage(skipped + reader.line_num, f"not valid CSV: {error}; is a quote left open?")


def _json_rows(data: bytes) -> Iterator[_Row | Damage]:
    framer = Framer(MAX_LABELS_BYTES)
    for number, line in enumerate(data.splitlines(), 1):
        for found in framer.feed(Line(number, line, starts=True, ends=True)):
            if isinstance(found, Damage):
                yield Damage(found.line, f"{found.reason.partition(';')[0]}; {_EXPECTED}")
                continue
            try:
                fields = json.loads(found.data.decode(errors="replace"), strict=False)
            except (ValueError, RecursionError) as error:
                yield Damage(found.line, f"not valid JSON: {getattr(error, 'msg', error)}")
            else:
                yield found.line, {name: value for key, value in fields.items() if (name := _column(key))}
    yield from framer.finish()


def _column(heading: str) -> str | None:
    return _COLUMNS.get(snake_case(heading).replace("_", "").strip("#*: "))


def _take(fields: Mapping[str, object], truths: dict[str, Truth]) -> None:
    session_id = _text(fields.get("session_id"))
    label, outcome, onset = (_known(fields.get(name)) for name in ("label", "outcome", "onset"))
    if not session_id:
        if label or outcome or onset:
            raise ValueError("session_id is missing")
        return
    due = _step("due", _known(fields.get("due")))
    # Words with one meaning must not count as a contradiction.
    truth = Truth(_label(label), outcome and (read_outcome(outcome) or outcome), _step("onset", onset), due)
    earlier = asdict(truths.get(session_id, Truth()))
    given = {name: value for name, value in asdict(truth).items() if value is not None}
    for name, value in given.items():
        if earlier[name] not in (None, value):
            raise ValueError(f"{name}: {value}, but an earlier row of this session has {earlier[name]}")
    whole = Truth(**earlier | given)
    if whole.onset and whole.due and whole.due < whole.onset:
        raise ValueError(
            f"due: step {whole.due} is before the onset, {whole.onset}; both count from the start"
        )
    truths[session_id] = whole


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def _known(value: object) -> str | None:
    text = _text(value)
    return None if text.lower() in _BLANKS else text


def _label(text: str | None) -> Label | None:
    if text is None:
        return None
    if (word := snake_case(text.lower())) not in _LABELS:
        raise ValueError(f"label: {text[:40]!r} is not spiral, healthy, borderline or empty")
    return _LABELS[word]


def _step(column: str, text: str | None) -> int | None:
    if text is None:
        return None
    step = read_count(text)
    if not isinstance(step, int) or not 1 <= step <= 10**12 or _POINT_OR_THOUSANDS.fullmatch(text):
        raise ValueError(f"{column}: {text[:40]!r} is not a step; write a whole number from 1, or nothing")
    return step
