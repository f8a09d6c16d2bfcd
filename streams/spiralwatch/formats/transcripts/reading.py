"""Finds the reader for a file's records, and turns what it builds into events."""

from collections.abc import Iterable, Iterator

from spiralwatch.formats.json_frames import Damage
from spiralwatch.formats.json_records import Record
from spiralwatch.formats.transcripts.atif import Atif
from spiralwatch.formats.transcripts.base import History, Malformed, Reader
from spiralwatch.formats.transcripts.browser_use import BrowserUse
from spiralwatch.formats.transcripts.claude_code import ClaudeStream, ClaudeTranscript
from spiralwatch.formats.transcripts.codex import Codex
from spiralwatch.formats.transcripts.codex_exec import CodexExec
from spiralwatch.formats.transcripts.gemini_cli import GeminiChat, GeminiStream
from spiralwatch.formats.transcripts.mini_swe_agent import MiniSweAgent
from spiralwatch.formats.transcripts.openai_chat import OpenAiChat
from spiralwatch.formats.transcripts.opencode import OpencodeExport, OpencodeRun
from spiralwatch.formats.transcripts.openhands import OpenHands
from spiralwatch.formats.transcripts.otlp import Otlp
from spiralwatch.formats.transcripts.swe_agent import SweAgent
from spiralwatch.formats.transcripts.values import Fields
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import Event

# Several formats hold chat messages, so those come last.
_READERS: tuple[type[Reader], ...] = (
    ClaudeStream,
    ClaudeTranscript,
    Codex,
    CodexExec,
    GeminiChat,
    GeminiStream,
    OpencodeExport,
    OpencodeRun,
    BrowserUse,
    Atif,
    Otlp,
    MiniSweAgent,
    OpenHands,
    SweAgent,
    OpenAiChat,
)
FORMAT_NAMES = ", ".join(reader.name for reader in _READERS)


def reader_for(record: Fields) -> type[Reader] | None:
    return next((reader for reader in _READERS if reader.recognises(record)), None)


class Transcript:
    """Feed it the records of one file, or of the files that make up one log, then call `finish`."""

    def __init__(self, path: str, history: History) -> None:
        self._path = path
        self._history = history
        self._reader: Reader | None = None
        self._array = 0
        self._line = 0

    @property
    def is_recognised(self) -> bool:
        return self._reader is not None

    def feed(self, records: Iterable[Record | Damage]) -> Iterator[Event | Damage]:
        for record in records:
            if isinstance(record, Damage):
                yield record
                continue
            self._line = record.line
            try:
                self._read(record)
            except Malformed as error:
                yield Damage(record.line, str(error))
            except RecursionError:
                yield Damage(record.line, "the JSON is nested too deeply")
            yield from self._drain()

    def finish(self) -> Iterator[Event | Damage]:
        if self._reader:
            try:
                held = self._reader.finish()
            except RecursionError:
                held = []
                yield Damage(self._line, "the JSON is nested too deeply")
            yield from self._drain()
            yield from held

    def _read(self, record: Record) -> None:
        if not self._reader and (kind := reader_for(record.fields)):
            self._reader = kind(self._path, record.fields, self._history)
        if self._reader and (record.is_whole or self._reader.is_whole_run(record.fields)):
            if record.array != self._array:
                self._array = record.array
                self._reader.end_array()
            self._reader.read(record.fields)

    def _drain(self) -> Iterator[Event | Damage]:
        built = self._reader.out if self._reader else []
        for fields in built:
            try:
                yield parse_event(fields)
            except InvalidEvent as error:
                yield Damage(self._line, str(error))
        built.clear()
