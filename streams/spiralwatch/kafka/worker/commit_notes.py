"""The note beside a source partition's committed offset, which is all that one owner can tell the next.

A worker that dies leaves no word of why. So after a death the next owner replays in *chunks*, and notes each
chunk before it takes it. A death then names a chunk, and a death in a chunk of one record names that record.

An innocent record is set aside only if two kills in a row fall in the one round trip for which it is noted.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import msgspec
from aiokafka import ConsumerRecord

FATAL_DEATHS = 2
"""One is not enough: a kill from outside falls on whichever record is running."""
CHUNK_RECORDS = 1000

Span = tuple[int, int]
"""A first and a last offset."""


class Note(msgspec.Struct, omit_defaults=True):
    topic_id: str = ""
    """Of the topic that the offset points into. A late commit can land on another of the same name."""
    closed: bool = False
    """The last owner handed the partition over, so it did not die on it."""
    running: Span | None = None
    doubted: Span | None = None
    """Records of a chunk in which a worker died. Each is now a chunk of its own."""
    deaths: dict[int, int] = {}
    """By offset. It stays until the committed offset has passed it, so every replay decides alike."""

    @classmethod
    def read(cls, text: str) -> "Note":
        """As its writer's successor must take it: whatever was running has killed a worker."""
        try:
            note = msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError:  # there is none, or another program wrote it
            return cls()
        if note.running:
            (first, last), note.running = note.running, None
            if first == last:
                note.deaths[first] = note.deaths.get(first, 0) + 1
            else:
                earlier = note.doubted or (first, last)
                note.doubted = min(first, earlier[0]), max(last, earlier[1])
        return note

    def write(self) -> str:
        return msgspec.json.encode(self).decode().removeprefix("{}")

    def is_fatal(self, offset: int) -> bool:
        return self.deaths.get(offset, 0) >= FATAL_DEATHS

    def chunks(self, records: Sequence[ConsumerRecord], singles: int) -> Iterator[Sequence[ConsumerRecord]]:
        """The first `singles` go one by one, as do any under suspicion."""
        at = 0
        while at < len(records):
            ahead = records[at : at + (1 if at < singles else CHUNK_RECORDS)]
            chunk = list(takewhile(self._is_trusted, ahead)) or ahead[:1]
            at += len(chunk)
            yield chunk

    def acquit(self, span: Span) -> None:
        """A worker has lived through these records."""
        first, last = span
        self.deaths.pop(first, None)
        if self.doubted and last >= self.doubted[0]:
            self.doubted = (last + 1, self.doubted[1]) if last < self.doubted[1] else None

    def forget_before(self, offset: int) -> None:
        self.deaths = {at: count for at, count in self.deaths.items() if at >= offset}
        if self.doubted and self.doubted[1] < offset:
            self.doubted = None

    def _is_trusted(self, record: ConsumerRecord) -> bool:
        is_doubted = self.doubted and self.doubted[0] <= record.offset <= self.doubted[1]
        return not is_doubted and record.offset not in self.deaths
