"""Reads events from files and folders. `source` yields a file's text, and its content picks the reader."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from spiralwatch.formats.json_events import read_json_events
from spiralwatch.formats.json_frames import Damage
from spiralwatch.formats.json_records import Record, read_records
from spiralwatch.formats.recognition import Content, Opening
from spiralwatch.formats.source import STDIN, OnBytes, read_text_chunks, walk
from spiralwatch.formats.transcripts.base import History
from spiralwatch.formats.transcripts.opencode_database import is_opencodes, read_sessions
from spiralwatch.formats.transcripts.reading import FORMAT_NAMES, Transcript
from spiralwatch.model.events import Event
from spiralwatch.text.os_errors import cause_and_cure

_KNOWN = f"spiralwatch reads its own events and these: {FORMAT_NAMES}"
_ONE_EVENT = re.compile(r"(?:event-\d+-.*|\d+)\.json")
_NAMES_IN_SUMMARY = 3
_SQLITE_JOURNALS = ("-wal", "-shm")
# What coding agents keep beside their transcripts. To pass these over is no news.
_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.[^/]+|logs\.json|shell_history|checkpoint-[^/]+\.json|auth\.json|[^/]+\.meta\.json"
    r"|sessions-index\.json|(?:tool-results|tool-outputs?|checkpoints|memory|snapshot|session_diff)/.+"
    r"|log/[^/]+\.log)$"
)


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A part of a file that gave no event. `line` is 0 when the fault lies with the whole file."""

    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}" if self.line else f"{self.file}: {self.reason}"


def read_events(
    paths: Iterable[str | Path],
    on_bytes: OnBytes | None = None,
    on_note: Callable[[str], object] | None = None,
    on_file: Callable[[], object] | None = None,
) -> Iterator[Event | BadRecord]:
    """Stream the events of each file or folder in turn; `-` is standard input.

    Nothing that is wrong with a file raises: it is yielded as a BadRecord, and reading goes on.
    `on_bytes` is called with the size of each piece read, before any unpacking.
    `on_note` is called with a line about what was passed over and is no fault.
    `on_file` is called before each file is read.
    """
    reading = _Reading(on_bytes, on_note or (lambda _: None), on_file or (lambda: None))
    for path in map(str, paths):
        is_folder = path != STDIN and os.path.isdir(path)  # noqa: PTH112 (this one never raises)
        yield from reading.folder(path) if is_folder else reading.file(path)


class _Reading:
    def __init__(
        self, on_bytes: OnBytes | None, on_note: Callable[[str], object], on_file: Callable[[], object]
    ) -> None:
        self._on_file = on_file
        self._on_bytes = on_bytes
        self._on_note = on_note
        self._history = History()

    def file(self, path: str) -> Iterator[Event | BadRecord]:
        opening = self._open(path)
        items = _named(path, self._read(path, opening))
        if opening.content is Content.TRANSCRIPT:
            if (first := next(items, None)) is None:
                self._on_note(f"{_name(path)}: holds no messages or tool calls, or none that are new")
                return
            yield first
        yield from items

    def folder(self, folder: str) -> Iterator[Event | BadRecord]:
        passed_over: list[str] = []
        faults: list[OSError] = []
        found = False
        for files in walk(folder, faults.append):
            if files[0].resolve().parent.name == "events":
                parts = [file for file in files if _ONE_EVENT.fullmatch(file.name)]
                if parts and self._is_transcript(parts[0]):
                    found, files = True, sorted(set(files) - set(parts))
                    yield from self._split_log(parts)
            for file in (file for file in files if not file.name.endswith(_SQLITE_JOURNALS)):
                opening = self._open(str(file))
                if _is_worth_reading(file, opening.content):
                    found = True
                    yield from _named(str(file), self._read(str(file), opening))
                elif not _HOUSEKEEPING.search(name := file.relative_to(folder).as_posix()):
                    passed_over.append(name)
        for fault in faults:
            yield BadRecord(str(fault.filename), 0, f"cannot be read: {cause_and_cure(fault)}")
        if not (found or faults or any(Path(folder).iterdir())):  # the list of formats would be no help
            yield BadRecord(folder, 0, "this folder is empty; name one that holds events or transcripts")
        elif not found:
            yield BadRecord(folder, 0, f"this folder holds no events or transcripts; {_KNOWN}")
        elif passed_over:
            self._on_note(f"{folder}: {_summary(passed_over)}")

    def _open(self, path: str) -> Opening:
        self._on_file()
        opening = Opening(read_text_chunks(path, self._on_bytes))
        if opening.content is Content.DATABASE and not is_opencodes(path):
            opening.content = Content.UNKNOWN
        return opening

    def _is_transcript(self, file: Path) -> bool:
        return Opening(read_text_chunks(file)).content is Content.TRANSCRIPT

    def _read(self, path: str, opening: Opening) -> Iterator[Event | Damage]:
        if opening.content is Content.UNKNOWN:
            return iter([Damage(0, f"unknown format; {_KNOWN}")])
        if opening.content is Content.TRANSCRIPT:
            return self._transcript(path, read_records(opening.chunks()))
        if opening.content is Content.DATABASE:
            return self._transcript(path, read_sessions(path), is_known=True)
        return read_json_events(opening.chunks())

    def _transcript(
        self, path: str, records: Iterable[Record | Damage], *, is_known: bool = False
    ) -> Iterator[Event | Damage]:
        transcript = Transcript(path, self._history)
        yield from transcript.feed(records)
        yield from transcript.finish()
        if not (is_known or transcript.is_recognised):
            yield Damage(0, f"unknown format; {_KNOWN}")

    def _split_log(self, files: list[Path]) -> Iterator[Event | BadRecord]:
        """OpenHands keeps a conversation as a folder named `events`, with a file for each."""
        transcript = Transcript(str(files[0].resolve().parent.parent), self._history)
        for file in files:
            yield from _named(
                str(file), transcript.feed(read_records(read_text_chunks(file, self._on_bytes)))
            )
        yield from _named(str(files[-1]), transcript.finish())


def _is_worth_reading(file: Path, content: Content) -> bool:
    if content is Content.UNREADABLE:  # An archive is plainly no transcript, but a locked file may be one.
        return ".json" in file.name or not os.access(file, os.R_OK)
    return content in (Content.EVENTS, Content.TRANSCRIPT, Content.DATABASE)


def _summary(names: list[str]) -> str:
    more = len(names) - _NAMES_IN_SUMMARY
    listed = ", ".join(names[:_NAMES_IN_SUMMARY]) + (f" and {more:,} more" if more > 0 else "")
    return f"passed over what is neither events nor a transcript: {listed}"


def _name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def _named(path: str, items: Iterable[Event | Damage]) -> Iterator[Event | BadRecord]:
    for item in items:
        yield BadRecord(_name(path), *item) if isinstance(item, Damage) else item
