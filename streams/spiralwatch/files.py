"""Writes a file so that a reader, or a crash, finds the old content or the new and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(target: Path, *, mode: int) -> Iterator[BinaryIO]:
    """Yields a draft, which replaces `target` if the block ends well. The umask applies to `mode`."""
    draft = target.parent / f".spiralwatch-{os.urandom(8).hex()}"
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
