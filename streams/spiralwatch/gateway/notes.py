"""What no request says by itself. The server keeps it, since a proxy's processes share no memory.

After the server restarts, an unnamed session may go on under a new id, and the step in flight may be lost.
"""

import asyncio
from collections import OrderedDict
from contextlib import suppress

from spiralwatch.formats.transcripts.values import digest

_MOST_NOTED_CHARACTERS = 64_000_000
_NOTE_OVERHEAD = 200

Key = tuple[str, ...]


class Notes:
    """In memory and bounded. The one written longest ago goes first."""

    def __init__(self, most_characters: int = _MOST_NOTED_CHARACTERS) -> None:
        self._notes: OrderedDict[str, str] = OrderedDict()
        self._room = most_characters
        self._written = asyncio.Event()

    def write(self, key: Key, text: str) -> None:
        self._drop(digest(key))
        self._notes[digest(key)] = text
        self._room -= len(text) + _NOTE_OVERHEAD
        while self._room < 0:
            self._drop(next(iter(self._notes)))
        self._written.set()
        self._written.clear()

    def read(self, *keys: Key) -> str | None:
        """The note under the first key that has one."""
        return next((note for key in keys if (note := self._notes.get(digest(key))) is not None), None)

    async def wait(self, keys: list[Key], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.read(*keys) is None:
                    await self._written.wait()

    def _drop(self, name: str) -> None:
        if name in self._notes:
            self._room += len(self._notes.pop(name)) + _NOTE_OVERHEAD
