"""The items of a JSON task list or a Markdown checklist.

JSON has no standard for one, so there they are known by the names in common use.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from spiralwatch.formats.spellings import snake_case

# A task that has several of these goes by the first.
_FLAGS = (
    "passes", "passed", "passing", "pass", "complete", "completed", "done", "finished", "checked",
    "implemented", "status", "state",
)  # fmt: skip
_DONE = {*_FLAGS, "true", "yes", "y", "1", "x", "✓", "✔", "✅", "closed", "resolved", "verified", "merged"}
_DONE -= {"status", "state"}
_DATE = re.compile(r"\d{4}_\d\d_\d\d")  # as in "completed": "2026-01-31"
_TASK_LISTS = (
    "stories", "tasks", "features", "items", "todos", "todo", "checklist", "requirements", "issues",
    "tickets", "epics", "phases", "milestones", "children",
)  # fmt: skip
_SPACE = re.compile(r"\s*")
# Agents put raw line breaks in strings. Numbers stay text, since Python refuses very long ones.
_DECODER = json.JSONDecoder(strict=False, parse_int=str)

_TICKS = set("xX\N{MULTIPLICATION SIGN}✓✔✅")
# Editors turn a hyphen into a dash or a bullet, and formatters escape brackets. `[x](url)` is a link.
_CHECKBOX = re.compile(
    r"[\s>]*+(?>(?:[-*+•\u2010-\u2015\u2212]|\d{1,9}[.)]|#{1,6})\s*+)*+"
    r"\\?\[\s*+(?P<mark>[^\w\s\]\\]|[xX])?\s*+\\?\](?![(\[])"
)
_FENCE = re.compile(r"[\s>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)")


def json_tasks(text: str) -> list[bool]:
    """Whether each task is done, in one JSON value or in several running. Raises JSONDecodeError."""
    values = list(_values(text))
    return _search(values[0]) if len(values) == 1 else _list(values)


def _values(text: str) -> Iterator[Any]:
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _DECODER.raw_decode(text, space.end())
        yield value


def _search(value: Any) -> list[bool]:
    """The tasks in a value that is not one itself."""
    if isinstance(value, list):
        return _list(value)
    if not isinstance(value, dict):
        return []
    # A list that is named as tasks wins over, say, a log of runs that each have a status.
    if tasks := _named_lists(value):
        return tasks
    others = [one for name, one in value.items() if not _names_tasks(name)]
    if len(others) == len(value) and all(isinstance(one, dict) for one in others):  # tasks by their ids
        return _list(others)
    return [done for one in others for done in _search(one)]


def _names_tasks(name: str) -> bool:
    return snake_case(name).endswith(_TASK_LISTS)


def _named_lists(holder: dict[str, Any]) -> list[bool]:
    tasks: list[bool] = []
    for name, value in holder.items():
        if _names_tasks(name):
            is_flat = isinstance(value, dict) and all(isinstance(one, bool) for one in value.values())
            tasks += list(value.values()) if is_flat else _search(value)
    return tasks


def _list(entries: list[Any]) -> list[bool]:
    objects = [(entry, _is_done(entry)) for entry in entries if isinstance(entry, dict)]
    if all(done is None for _, done in objects):
        return [done for entry in entries for done in _search(entry)]
    tasks: list[bool] = []
    for entry, done in objects:
        # Subtasks count, as nested boxes do, but are often left unmarked once their task is done.
        subtasks = [bool(done) or one for one in _named_lists(entry)]
        tasks += subtasks if done is None and subtasks else [bool(done), *subtasks]
    return tasks


def _is_done(task: dict[str, Any]) -> bool | None:
    """None if it does not say."""
    fields = {snake_case(name).removeprefix("is_"): value for name, value in task.items()}
    marks = [fields[flag] for flag in _FLAGS if flag in fields and not isinstance(fields[flag], dict | list)]
    if not marks:
        return None
    word = snake_case(str(next((mark for mark in marks if mark is not None), "")).lower())
    return word in _DONE or bool(_DATE.match(word))


def markdown_tasks(text: str) -> list[bool]:
    """Whether each box is ticked. One in a code block or a comment is only an example."""
    prose = (line for language, line in _lines(text) if language is None)
    return [box["mark"] in _TICKS for line in prose if (box := _CHECKBOX.match(line))]


def fenced_json(text: str) -> str:
    """The text with all but its `json` code blocks blanked, so that lines keep their numbers."""
    return "\n".join(line if language == "json" else "" for language, line in _lines(text))


def _lines(text: str) -> Iterator[tuple[str | None, str]]:
    """Each line, after the language of its code block if it is in one. Fences and comments are blank."""
    open_fence, language, in_comment = "", "", False
    for line in text.splitlines():
        fence = _FENCE.match(line)
        if open_fence:
            if not (fence and fence["fence"].startswith(open_fence) and not fence["info"].strip()):
                yield language, line
                continue
            open_fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif fence:
            open_fence, language = fence["fence"], fence["info"].strip().lower()
        else:
            yield None, line
            continue
        yield None, ""
