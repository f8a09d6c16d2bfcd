"""Changes to the policy, and mutes, for people to read. Operators' words are printed as plain text."""

import shlex
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import orjson
from rich import box
from rich.table import Table
from rich.text import Text

from spiralwatch.formats.policy_changes import KeyChange
from spiralwatch.model.live_policy import Matchers, Mute, Revision
from spiralwatch.model.policy_api import Revisions
from spiralwatch.text.terminal import printable

OWN_FILES = "each process's own file"

_LONGEST_VALUE = 200


def describe_change(change: KeyChange) -> str:
    return printable(f"{change.key}: {_value(change.before)} -> {_value(change.after)}")


def describe_matchers(mute: Matchers) -> str:
    """As the flags of `mute add` would give them."""
    given = [("agent", mute.agent), *(("label", f"{name}={value}") for name, value in mute.labels.items())]
    given += [("pattern", mute.pattern), ("tool", mute.tool), ("text", mute.text)]
    return printable(", ".join(f"{name} {shlex.quote(value)}" for name, value in given if value))


def describe_restored(rollback: Revision) -> str:
    return f"revision {rollback.restores}, digest {rollback.digest}" if rollback.restores else OWN_FILES


def describe_moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}Z"


def history_table(history: Revisions) -> Table:
    rows = (
        (str(one.revision), describe_moment(one.time), one.by, one.action, _subject(one), _why(one))
        for one in history.revisions
    )
    return _table(("Revision", "Time", "By", "Change", "What", "Note"), rows)


def mutes_table(mutes: Iterable[Mute]) -> Table:
    rows = ((one.id, describe_matchers(one), describe_moment(one.until), one.by, one.reason) for one in mutes)
    return _table(("Id", "Matches", "Until", "By", "Reason"), rows)


def _subject(change: Revision) -> str:
    if mute := change.mute:
        until = f", until {describe_moment(mute.until)}" if change.action == "mute" else ""
        return f"{mute.id}: {describe_matchers(mute)}{until}"
    return f"to {describe_restored(change)}" if change.action == "rollback" else f"digest {change.digest}"


def _why(change: Revision) -> str:
    return change.mute.reason if change.mute and change.action == "mute" else change.note or ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading == headings[0])
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def _value(value: Any) -> str:
    text = "unset" if value is None else orjson.dumps(value).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
