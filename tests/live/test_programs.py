"""The stage itself: unwatched, each agent follows the script to its end."""

import pytest

from tests.live.programs import CODING_AGENTS
from tests.live.scripted_model import ScriptedModel


@pytest.mark.parametrize("agent", CODING_AGENTS)
def test_an_agent_runs_what_the_model_asks_for(agent, sandbox):
    with ScriptedModel(["touch made", "expr 6000 + 789"]) as model:
        done = sandbox.run(*CODING_AGENTS[agent](sandbox, model.url))
    assert done.returncode == 0
    assert (sandbox.work / "made").exists()
    assert [request.holds("6789") for request in model.requests] == [False, False, True]
