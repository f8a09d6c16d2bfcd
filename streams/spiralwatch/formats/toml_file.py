"""Reads a small TOML file that a person wrote, however it was saved."""

import tomllib
from pathlib import Path
from typing import Any

from spiralwatch.formats.encodings import from_windows_1252
from spiralwatch.formats.source import SourceError, read_text_chunks

MAX_TOML_BYTES = 1 << 20

_PASTED_CHARACTERS = {
    "\N{LEFT DOUBLE QUOTATION MARK}": "curly quotes",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "curly quotes",
    "\N{LEFT SINGLE QUOTATION MARK}": "curly quotes",
    "\N{NO-BREAK SPACE}": "no-break spaces",
    "```": "a Markdown code fence",
}


def read_toml(path: str | Path) -> dict[str, Any]:
    """Raises a `SourceError`, which leaves it to the caller to name the file."""
    text = _read_text(path)
    try:
        return tomllib.loads(text + "\n")
    except RecursionError:
        raise SourceError("not valid TOML: it is nested too deeply") from None
    except ValueError as error:
        pasted = next((name for chars, name in _PASTED_CHARACTERS.items() if chars in text), None)
        hint = f"; it holds {pasted}, which TOML does not take as syntax" if pasted else "; mend it there"
        raise SourceError(f"not valid TOML: {error}{hint}") from None


def _read_text(path: str | Path) -> str:
    data = b""
    for chunk in read_text_chunks(path):
        data += chunk
        if len(data) > MAX_TOML_BYTES:
            raise SourceError(f"over the limit of {MAX_TOML_BYTES:,} bytes; is this the right file?")
    return from_windows_1252(b"\n".join(data.splitlines())).decode(errors="replace")
