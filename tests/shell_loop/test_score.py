import json

import pytest

from spiralwatch.shell_loop import LoopError
from spiralwatch.shell_loop.score import MAX_CHECKLIST_BYTES, score_by_command, score_checklist

CHECKLIST = """\
- [x] café
  * [X] nested
1. [✔️] numbered
> + [ x ] quoted
\x1b[1m- [] coloured, with no space\x1b[0m
-\u00a0[\u00a0] pasted
\u2013 [ ] dashed
- \\[-\\] under way
- [x](link) is a link, and [x] here is prose
```md
- [x] an example
```
<!--
- [ ] dropped
-->
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_checklist_however_it_was_saved(tmp_path, encoding, newline):
    text = CHECKLIST.replace("✔️", "x") if encoding == "cp1252" else CHECKLIST
    path = tmp_path / "TODO.md"
    path.write_text(text, encoding, newline=newline)
    assert score_checklist(path) == (0.5, 8)


@pytest.mark.parametrize(
    ("size", "said"), [(None, "cannot read"), (0, "no checkboxes"), (MAX_CHECKLIST_BYTES + 1, "limit")]
)
def test_an_unusable_checklist(tmp_path, size, said):
    path = tmp_path / "TODO.md"
    if size is not None:
        path.write_bytes(b"-" * size)
    with pytest.raises(LoopError, match=f"{said}.*--score-cmd"):
        score_checklist(path)


def tasks(flag, done=True, to_do=False):
    return [{"id": 1, flag: done}, {"id": 2, flag: to_do}, {"id": 3, flag: to_do}, {"id": 4}]


STORIES = tasks("passes")


@pytest.mark.parametrize(
    "document",
    [
        STORIES,
        tasks("complete"),
        tasks("isDone", 1, 0),
        tasks("Passes", "TRUE", "no"),
        tasks("completed", "2026-01-31T10:00:00Z", None),
        tasks("status", "Done", "in-progress"),
        tasks("state", "closed", "not done"),
        [{"status": "done"} | story for story in STORIES[:3]] + [{"status": "open"}],
        {"project": "x", "status": "done", "userStories": STORIES},
        {"stories": STORIES, "runs": [{"status": "done"}], "requirements": ["fast"]},
        {"anything": STORIES, "name": "x"},
        {"main": {"tasks": STORIES, "metadata": {}}},
        {"phases": [{"tasks": STORIES[:1]}, {"tasks": STORIES[1:]}]},
        {"tasks": [{"done": False, "subtasks": STORIES[:3]}]},
        {"tasks": [story | {"acceptanceCriteria": [{"passes": True}]} for story in STORIES]},
        {"tasks": {f"T{story['id']}": story for story in STORIES}},
        {"features": {"a": True, "b": False, "c": False, "d": False}},
    ],
)
def test_a_json_task_list(tmp_path, document):
    (path := tmp_path / "prd.json").write_text(json.dumps(document, indent=2))
    assert score_checklist(path) == (0.25, 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(STORIES),
        "\n".join(map(json.dumps, STORIES)),
        f"# Plan\n```json\n{json.dumps(STORIES)}\n```",
        "".join(f"## Task\n```json\n{json.dumps(story)}\n```\n" for story in STORIES),
        "[x] a\n[ ] b\n[] c\n[ ] d",
    ],
)
def test_a_list_is_known_by_its_content(tmp_path, text, encoding):
    (path := tmp_path / "plan").write_text(text, encoding)
    assert score_checklist(path) == (0.25, 4)


def test_the_subtasks_of_a_done_task_are_done(tmp_path):
    (path := tmp_path / "prd.json").write_text(json.dumps([{"done": True, "subtasks": STORIES}]))
    assert score_checklist(path) == (1, 5)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[\n{"passes": true, "needs":\n[]\n', "not valid JSON at line 4"),
        ("// tasks\n{}", "not valid JSON at line 1"),
        ("[]", "no JSON tasks"),
        ('{"tasks": [{"title": "a"}]}', "no JSON tasks"),
        ('{"a":' * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_unusable_json(tmp_path, text, said):
    (path := tmp_path / "prd.json").write_text(text)
    with pytest.raises(LoopError, match=f"{said}.*--score-cmd"):
        score_checklist(path)


@pytest.mark.parametrize("printed", ["7/20", "0.35", "0,35", ".35", "35 %", "\x1b[32m35%\x1b[0m"])
def test_a_failing_command_still_gives_its_last_line(printed):
    total = 20 if "/" in printed else None
    assert score_by_command(f"echo 1; echo '{printed}'; echo; exit 1") == (0.35, total)


@pytest.mark.parametrize("printed", ["", "35", "nan", "-0.1", "3/2", "0/0", "7 passed"])
def test_what_is_no_score_is_refused(printed):
    with pytest.raises(LoopError, match="last line must be a score"):
        score_by_command(f"echo '{printed}'")
