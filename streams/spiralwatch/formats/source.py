"""The files under a folder, and a file or standard input as UTF-8 chunks, whatever format they hold.

Every step hands on what it has at once, so a live pipe is never held up, and no step holds more than a chunk.
"""

import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spiralwatch.formats.encodings import peek, to_utf8
from spiralwatch.text.os_errors import cause_and_cure

STDIN = "-"
CHUNK_BYTES = 1 << 16

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_UNREAD_FORMATS = {
    b"PK\x03\x04": "a zip archive",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
    b"BZh9": "compressed with bzip2",
}

OnBytes = Callable[[int], object]

_NEVER_TRANSCRIPTS = {".git", ".venv", "node_modules", "__pycache__"}
_DIGITS = re.compile(r"([0-9]+)")


class SourceError(Exception):
    """The source cannot be read, or not to its end."""


def read_text_chunks(path: str | Path, on_bytes: OnBytes | None = None) -> Iterator[bytes]:
    """Raises SourceError only after yielding all that could be read."""
    head, chunks = peek(_read(path, on_bytes), 4)
    if kind := _UNREAD_FORMATS.get(head[:4]):
        raise SourceError(f"this is {kind}; unpack it first, or use gzip")
    yield from to_utf8(_gunzip(chunks) if head.startswith(_GZIP_MAGIC) else chunks)


def total_bytes(paths: Iterable[str | Path]) -> int | None:
    """The most that the `on_bytes` counts will add up to, or None when a pipe makes that unknown."""
    total = 0
    for path in paths:
        if str(path) == STDIN:
            return None
        if os.path.isdir(path):  # noqa: PTH112 (this one never raises)
            total += sum(file.stat().st_size for files in walk(path) for file in files)
        elif os.path.isfile(path):  # noqa: PTH113
            total += Path(path).stat().st_size
        else:
            return None
    return total


def _read(path: str | Path, on_bytes: OnBytes | None) -> Iterator[bytes]:
    is_stdin = str(path) == STDIN
    try:
        with open(sys.stdin.fileno() if is_stdin else path, "rb", buffering=0, closefd=not is_stdin) as file:
            while chunk := file.read(CHUNK_BYTES):
                if on_bytes:
                    on_bytes(len(chunk))
                yield chunk
    except IsADirectoryError:
        raise SourceError("this is a folder; name a file in it") from None
    except OSError as error:
        raise SourceError(f"cannot be read: {cause_and_cure(error)}") from None


def _gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # The gzip module would wait for a full buffer on a pipe.
    member = zlib.decompressobj(_GZIP_WINDOW)
    for packed in chunks:
        more = True
        while more:
            if member.eof:  # Files may be joined end to end, or padded with NULs.
                if not (packed := packed.lstrip(b"\0")):
                    break
                member = zlib.decompressobj(_GZIP_WINDOW)
            before = member.copy()
            try:
                plain = member.decompress(packed, CHUNK_BYTES)
            except zlib.error as error:
                yield from _salvage(before, packed)
                raise SourceError(f"the gzip data is damaged, and reading stops here ({error})") from None
            yield plain
            packed = member.unused_data if member.eof else member.unconsumed_tail
            more = bool(packed or plain)
    if not member.eof:
        raise SourceError("the gzip data is cut short; all before this point was read")


def _salvage(member: "zlib._Decompress", packed: bytes) -> Iterator[bytes]:
    """zlib drops the output of a call that fails, so go over the same input a byte at a time."""
    for index in range(len(packed)):
        try:
            yield member.decompress(packed[index : index + 1])
        except zlib.error:
            return


def walk(folder: str | Path, on_error: Callable[[OSError], object] | None = None) -> Iterator[list[Path]]:
    """The regular files of each folder in turn, in an order that is the same on every machine.

    A pipe could block, and a linked folder could loop.
    """
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(set(folders) - _NEVER_TRANSCRIPTS, key=_natural)
        paths = (Path(parent, name) for name in sorted(names, key=_natural))
        if files := list(filter(os.path.isfile, paths)):
            yield files


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(name))], name
