"""Reads events from files. `source` yields a file's text, and one module a format turns text into events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from spiralwatch.formats.json_events import read_json_events
from spiralwatch.formats.json_frames import Damage
from spiralwatch.formats.source import STDIN, OnBytes, read_text_chunks
from spiralwatch.model.events import Event


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A part of a file that gave no event. `line` is 0 when the fault lies with the whole file."""

    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


def read_events(paths: Iterable[str | Path], on_bytes: OnBytes | None = None) -> Iterator[Event | BadRecord]:
    """Stream the events of each file in turn; `-` is standard input.

    Nothing that is wrong with a file raises: it is yielded as a BadRecord, and reading goes on.
    `on_bytes` is called with the size of each piece read, before any unpacking.
    """
    for path in paths:
        name = "<stdin>" if str(path) == STDIN else str(path)
        for item in read_json_events(read_text_chunks(path, on_bytes)):
            yield BadRecord(name, *item) if isinstance(item, Damage) else item
