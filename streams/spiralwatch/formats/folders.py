"""The files under a folder, in an order that is the same on every machine."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

_NEVER_TRANSCRIPTS = {".git", ".venv", "node_modules", "__pycache__"}
_DIGITS = re.compile(r"([0-9]+)")


def walk(folder: str | Path, on_error: Callable[[OSError], object] | None = None) -> Iterator[list[Path]]:
    """The regular files of each folder in turn. A pipe could block, and a linked folder could loop."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(set(folders) - _NEVER_TRANSCRIPTS, key=_natural)
        paths = (Path(parent, name) for name in sorted(names, key=_natural))
        if files := list(filter(os.path.isfile, paths)):
            yield files


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(name))], name
