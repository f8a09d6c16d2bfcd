"""Dates as spreadsheets, logs and people write them."""

import re
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATES = [
    re.compile(pattern + r"(?:(?:t|,? (?:at )?)(?P<clock>.+))?")
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",  # Nobody who writes dots puts the month first.
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4})",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH}[-/, ]+(?P<year>\d{{4}})",
        rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}})",
    )
]
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>am|pm)? ?"
    r"(?:z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Ambiguous(ValueError):
    """A value has two readings, and a guess could be silently wrong."""


def read_moment(text: str, *, ahead: bool = False) -> datetime:
    """A date, or a span such as `7d`: that long ago or, with `ahead`, from now. Raises `ValueError`."""
    try:
        if age := _AGE.fullmatch(text.strip().lower()):
            span = timedelta(**{_UNITS[age[2]]: float(age[1])})
            return datetime.now(UTC) + (span if ahead else -span)
    except OverflowError:
        raise ValueError(f"{text!r:.60} is too long {'ahead' if ahead else 'ago'}") from None
    if moment := read_date(text.strip()):
        return moment
    span_is = "a duration" if ahead else "an age"
    raise ValueError(
        f"{text!r:.60} is neither {span_is}, such as 30m or 7d, nor a date, such as 2026-03-01T09:00Z"
    )


def read_date(text: str) -> datetime | None:
    """The moment that the text names, in UTC unless it says otherwise; None if it is not a date we know."""
    tidy = " ".join(text.lower().split())
    match = next(filter(None, (pattern.fullmatch(tidy) for pattern in _DATES)), None)
    clock = _CLOCK.fullmatch(match["clock"] or "00:00") if match else None
    if not (match and clock):
        return None
    day, month = _day_and_month(match.groupdict(), text)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    try:
        moment = datetime.fromisoformat(
            f"{match['year']}-{month:02}-{day:02}T{hour:02}{clock['rest']}{clock['offset'] or 'Z'}"
        )
        return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _day_and_month(parts: dict[str, str], text: str) -> tuple[int, int]:
    if month := parts.get("month"):
        return int(parts["day"]), int(month) if month.isdigit() else _MONTHS.index(month) + 1
    first, second = int(parts["first"]), int(parts["second"])
    if first != second and max(first, second) <= 12:
        year = parts["year"]
        raise Ambiguous(
            f"{text!r} could be day first or month first; "
            f"write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}"
        )
    return max(first, second), min(first, second)
