"""What every format's reader has, and what readers remember from one file to the next."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from spiralwatch.formats.source import STDIN
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.values import Fields, digest, name_of
from spiralwatch.model.events import Event


class Malformed(ValueError):
    """A record of a known type lacks what that type must hold."""


@dataclass(slots=True)
class History:
    """Shared by the files of one reading."""

    sources: dict[str, str] = field(default_factory=dict)
    """Session id to where it was first met."""
    records: set[str] = field(default_factory=set)
    subagents: dict[tuple[str, str], str] = field(default_factory=dict)
    """A format and a subagent's own id, to its session id."""
    parents: dict[str, str] = field(default_factory=dict)
    """The path of a file that a session names as its subagent's, to that session's id."""

    def is_copy(self, *identity: object) -> bool:
        before = len(self.records)
        self.records.add(digest(*identity))
        return len(self.records) == before


class Reader(ABC):
    """Is given a file's JSON objects in turn, and leaves events, or their fields, in `out`."""

    name: ClassVar[str]
    spans_files: ClassVar[bool] = False
    """Whether the same session id in another file of this format is the same session."""
    is_stream: ClassVar[bool] = False
    """Whether every record is a small one, of which a part is not worth reading."""

    def __init__(self, path: str, first: Fields, history: History) -> None:
        self.out: list[Fields] = []
        self.history = history
        self._sessions: dict[tuple[str, str], Session] = {}
        self._runs = 0
        # Harnesses give every run's file the same name, so the name alone is not enough.
        if path == STDIN:
            self._file_id = f"stdin-{digest(first)[:8]}"
        else:
            stem = Path(path).name.partition(".")[0].encode(errors="replace").decode()
            self._file_id = f"{stem[:80]}-{digest(Path(path).resolve())[:8]}"

    @staticmethod
    @abstractmethod
    def recognises(record: Fields) -> bool: ...

    @classmethod
    def is_whole_run(cls, record: Fields) -> bool:
        """Whether the record is a document, whose first part is worth reading when the rest is cut off."""
        return not cls.is_stream and cls.recognises(record)

    @abstractmethod
    def read(self, record: Fields) -> None: ...

    def end_array(self) -> None:  # noqa: B027 (few formats care)
        """The array that held the records so far is over."""

    def finish(self) -> list[Event]:
        """Completes `out`, and returns any events that had to wait for the end of the file."""
        for session in self._sessions.values():
            session.finish()
        return []

    def session(self, given_id: object, agent: str, subagent: str = "") -> Session:
        """The session that records with this id add to."""
        key = (name_of(given_id), subagent)
        if key not in self._sessions:
            top = self._claim(key[0])
            session = self._sessions[key] = Session(f"{top}/{subagent}" if subagent else top, agent, self.out)
            if subagent:  # whose parent may be a subagent too, if that was read first
                session.parent = self.history.subagents.get((self.name, key[0]), top)
                self.history.subagents[self.name, subagent] = session.id
        return self._sessions[key]

    def new_run(self, given_id: object, agent: str | None) -> Session:
        """A session for a record that holds a whole run. The caller finishes it."""
        self._runs += 1
        return Session(self._claim(name_of(given_id)), agent, self.out)

    def _claim(self, given_id: str) -> str:
        """Two records of one run, poured into one session, would look like a loop."""
        place = self._file_id + (f"-{self._runs}" if self._runs > 1 else "")
        if not given_id:
            return place
        source = self.name if self.spans_files else place
        is_ours = self.history.sources.setdefault(given_id, source) == source
        return given_id if is_ours else f"{given_id}@{place}"
