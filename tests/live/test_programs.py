"""The stage itself: unwatched, each agent follows the script to its end."""

import pytest

from tests.live.hooked import edit
from tests.live.programs import CODING_AGENTS
from tests.live.scripted_model import ScriptedModel


@pytest.mark.parametrize("agent", CODING_AGENTS)
def test_an_agent_runs_what_the_model_asks_for(agent, sandbox):
    with ScriptedModel(["touch made", "expr 6000000000 + 789654321"]) as model:
        done = sandbox.run(*CODING_AGENTS[agent](sandbox, model.url))
    assert done.returncode == 0
    assert (sandbox.work / "made").exists()
    assert [request.holds("6789654321") for request in model.requests] == [False, False, True]


def test_gemini_clis_own_loop_check_comes_before_our_first_alert(sandbox):
    with ScriptedModel(["echo >> runs; false"] * 12) as model:
        command = CODING_AGENTS["gemini-cli"](sandbox, model.url)
        edit(sandbox.home / ".gemini/settings.json", lambda settings: settings.pop("model"))
        sandbox.run(*command)
    assert len((sandbox.work / "runs").read_text()) == 4
