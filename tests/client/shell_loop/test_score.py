import pytest

from spiralwatch.client.shell_loop import LoopError
from spiralwatch.client.shell_loop.score import MAX_CHECKLIST_BYTES, score_by_command, score_checklist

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
    with pytest.raises(LoopError, match=said):
        score_checklist(path)


@pytest.mark.parametrize("printed", ["7/20", "0.35", "0,35", ".35", "35 %", "\x1b[32m35%\x1b[0m"])
def test_a_failing_command_still_gives_its_last_line(printed):
    total = 20 if "/" in printed else None
    assert score_by_command(f"echo 1; echo '{printed}'; echo; exit 1") == (0.35, total)


@pytest.mark.parametrize("printed", ["", "35", "nan", "-0.1", "3/2", "0/0", "7 passed"])
def test_what_is_no_score_is_refused(printed):
    with pytest.raises(LoopError, match="last line must be a score"):
        score_by_command(f"echo '{printed}'")
