"""Another program's JSON settings, written back the way that they were saved."""

import codecs
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spiralwatch.files import atomic_write
from spiralwatch.text.os_errors import cause_and_cure

_MOST_BYTES = 4 * 1024 * 1024
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_INDENT = re.compile(r'[\r\n]([ \t]+)"')
_STRING_OR_COMMENT = re.compile(r'("(?>[^"\\]|\\.)*+"?)|//[^\r\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_NEWLINE = re.compile(r"\r\n|\r|\n")


class SettingsError(ValueError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} is left as it was: {problem}")
        self.problem = problem


class SettingsFile:
    """One that is missing or blank has no settings. Saving would lose any comments that were skipped."""

    def __init__(self, path: Path, *, skip_comments: bool = False) -> None:
        self._path = path
        with _reading(path):
            self._mark, self._encoding, self._text = _decode(_read(path))
            self.settings = _parse(_STRING_OR_COMMENT.sub(r"\1", self._text) if skip_comments else self._text)

    def save(self) -> None:
        with writing(self._path):
            replace(self._path, self._render())

    def _render(self) -> bytes:
        indent, newline = _INDENT.search(self._text), _NEWLINE.search(self._text)
        text = json.dumps(
            self.settings, indent=indent[1] if indent else 2, ensure_ascii=False, allow_nan=False
        )
        text += "" if self._text.endswith("}") else "\n"
        unwritable = "[^\0-\xff]" if self._encoding == "latin-1" else "[\ud800-\udfff]"
        text = re.sub(unwritable, lambda found: json.dumps(found[0])[1:-1], text)
        return self._mark + text.replace("\n", newline[0] if newline else "\n").encode(self._encoding)


def read_text(path: Path) -> str:
    """In whatever encoding it was saved. Empty if the file is missing."""
    with _reading(path):
        return _decode(_read(path))[2]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingsError(path, f"cannot read it: {cause_and_cure(error)}") from None
    except json.JSONDecodeError as error:
        raise SettingsError(
            path,
            f"line {error.lineno}, column {error.colno} is not plain JSON ({error.msg}). Mend it, "
            "or to keep comments, paste in what `spiralwatch hook show` prints",
        ) from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(path, str(error)) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingsError(path, f"cannot write it: {cause_and_cure(error)}") from None
    except ValueError as error:
        raise SettingsError(path, str(error)) from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except FileNotFoundError:
        return b""
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is over {_MOST_BYTES:,} bytes")
    return data


def _decode(data: bytes) -> tuple[bytes, str, str]:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding = _MARKS.get(mark) or json.detect_encoding(data)
    try:
        return mark, encoding, data[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise
        # Whatever the code page, Latin-1 gives the same bytes back.
        return mark, "latin-1", data[len(mark) :].decode("latin-1")


def _parse(text: str) -> dict[str, Any]:
    settings = json.loads(text, object_pairs_hook=_without_loss) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def _without_loss(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f'"{name}" is given twice, and one would be lost; remove one')
    return fields


def replace(path: Path, data: bytes) -> None:
    """Keeps a symbolic link, the owner and the permissions."""
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target, mode=0o600) as file:
        file.write(data)
        if target.exists():
            with suppress(PermissionError, AttributeError):  # not ours to give away, or on Windows
                os.chown(file.name, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, file.name)
