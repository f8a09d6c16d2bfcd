import shlex

import pytest

from spiralwatch.model.events import Control
from spiralwatch.views.mute_lines import mute_lines
from tests.core.test_mutes import muted
from tests.support.run import Run


@pytest.mark.parametrize(
    "args",
    [
        {"command": "npm install"},
        {"command": 'grep "a b" C:\\logs\nwc -l'},
        {"command": "curl -H 'Authorization: Bearer sk-ant-0123456789abcdefghij' " + "far/" * 200},
        "cd build\nmake all",
    ],
)
def test_the_offered_mute_covers_the_call_that_looped_and_no_other_of_its_tool(args):
    def loop(run, args):
        for _ in range(5):
            run.call("bash", args, "Error: no", False, agent="coder")
        return run.alerts

    [line] = mute_lines([Control(session_id="s", command="false_alarm")], loop(Run(), args), [])
    words = shlex.split(line)[3:]
    flags = dict(zip(words[::2], words[1::2], strict=True))
    matchers = {name: flags[f"--{name}"] for name in ("agent", "pattern", "tool", "text")}
    assert not loop(muted(Run(), **matchers), args)
    assert loop(muted(Run(), **matchers), {"command": "terraform apply"})
