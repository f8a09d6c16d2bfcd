"""How much of the work is done, by a checklist or by a command's word."""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from spiralwatch.formats.encodings import from_windows_1252, to_utf8
from spiralwatch.shell_loop import LoopError, UnreadableChecklist
from spiralwatch.shell_loop.checklist import fenced_json, json_tasks, markdown_tasks
from spiralwatch.text.secrets import excerpt

MAX_CHECKLIST_BYTES = 4 * 1024 * 1024

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*+(?:(?:\[\s*+)?\{\s*+"|\[\]\s*+$)')  # and not `[ ] item` or `{% raw %}`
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
        raise _unreadable(f"cannot read the checklist {path}: {error.strerror}") from None
    if len(data) > MAX_CHECKLIST_BYTES:
        raise _unreadable(f"the checklist {path} is over the limit of {MAX_CHECKLIST_BYTES:,} bytes")
    try:
        ticked = _tasks(_text(data), path.suffix.lower() in _JSON_SUFFIXES)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise _unreadable(f"the checklist {path} is not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise _unreadable(f"the checklist {path} is nested too deeply") from None
    if not ticked:
        raise _unreadable(f"the checklist {path} has no checkboxes and no JSON tasks")
    return Score(sum(ticked) / len(ticked), len(ticked))


def _tasks(text: str, named_json: bool) -> list[bool]:
    if _JSON_START.match(text):
        return json_tasks(text)
    return markdown_tasks(text) or json_tasks(fenced_json(text).rstrip() or (text if named_json else ""))


def _unreadable(why: str) -> UnreadableChecklist:
    return UnreadableChecklist(
        f"{why}. --checklist takes Markdown lines such as '- [ ] item', or a JSON list such as "
        '[{"passes": false}]; for anything else, give --score-cmd a command that prints a score such as 7/20'
    )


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
