"""How much of the work is done, by a Markdown checklist or by a command's word."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spiralwatch.client.shell_loop import LoopError
from spiralwatch.formats.encodings import from_windows_1252, to_utf8
from spiralwatch.text.secrets import excerpt

MAX_CHECKLIST_BYTES = 4 * 1024 * 1024

_TICKS = set("xX\N{MULTIPLICATION SIGN}✓✔✅")
# Editors turn a hyphen into a dash or a bullet, and formatters escape brackets. `[x](url)` is a link.
_CHECKBOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•\u2010-\u2015\u2212]|\d{1,9}[.)]|#{1,6})\s*+)*+"
    r"\\?\[\s*+(?P<mark>[^\w\s\]\\]|[xX])?\s*+\\?\](?![(\[])"
)
_FENCE = re.compile(r"[\s>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)")
_INVISIBLE = re.compile(r"[\ufeff\u200b\ufe0f]|\x1b\[[0-9;]*+[mK]")  # the latter are colour codes
_COUNT = re.compile(r"(\d{1,9})\s*/\s*(\d{1,9})")
_SHARE = re.compile(r"(\d*[.,]?\d+(?:e-\d+)?)\s*(%?)")


class Score(NamedTuple):
    share: float
    total: int | None = None


def score_checklist(path: Path) -> Score:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CHECKLIST_BYTES + 1)
    except OSError as error:
        raise LoopError(
            f"cannot read the checklist {path}: {error.strerror}; name a Markdown file of '- [ ] item' lines"
        ) from None
    if len(data) > MAX_CHECKLIST_BYTES:
        raise LoopError(f"the checklist {path} is over the limit of {MAX_CHECKLIST_BYTES:,} bytes")
    lines = _prose(_text(data))
    ticked = [box["mark"] in _TICKS for line in lines if (box := _CHECKBOX.match(line))]
    if not ticked:
        raise LoopError(f"{path} has no checkboxes: write each item as '- [ ] item', and tick it as '- [x]'")
    return Score(sum(ticked) / len(ticked), len(ticked))


def score_by_command(command: str) -> Score:
    """The exit status is not looked at, since a test run that is not yet green fails."""
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    last = _text(done.stdout).strip().rpartition("\n")[2].strip()
    score = _parse(last)
    if score is None or score.share > 1:
        printed = repr(excerpt(last, 60)) if last else "nothing"
        raise LoopError(
            f"--score-cmd exited with {done.returncode} and printed {printed}: "
            "its last line must be a score from 0 to 1, such as 7/20, 0.35 or 35%"
        )
    return score


def _parse(line: str) -> Score | None:
    if (count := _COUNT.fullmatch(line)) and (total := int(count[2])):
        return Score(int(count[1]) / total, total)
    if len(line) < 64 and (share := _SHARE.fullmatch(line)):
        return Score(float(share[1].replace(",", ".")) / (100 if share[2] else 1))
    return None


def _text(data: bytes) -> str:
    return _INVISIBLE.sub("", from_windows_1252(b"".join(to_utf8([data]))).decode(errors="replace"))


def _prose(text: str) -> Iterator[str]:
    """The lines outside code blocks and comments, where a checkbox is only an example."""
    open_fence, in_comment = "", False
    for line in text.splitlines():
        fence = _FENCE.match(line)
        if open_fence:
            if fence and fence["fence"].startswith(open_fence) and not fence["info"].strip():
                open_fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif fence:
            open_fence = fence["fence"]
        else:
            yield line
