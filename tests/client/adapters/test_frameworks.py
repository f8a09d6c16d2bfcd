"""One contract, held by every adapter on the real framework, sync and async."""

import asyncio
import importlib
import sys
from contextlib import suppress
from dataclasses import replace

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage

from spiralwatch import Guard, Guards, Policy
from spiralwatch.client.adapters import langchain
from tests.client.adapters import drivers
from tests.client.adapters.drivers import CRASHES, HALTS, MISSING, MODEL

WARNING = "different approach"
STOPPED = "spiralwatch stopped this run."


@pytest.fixture(autouse=True)
def _offline_with_a_loop_of_its_own(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setattr("pydantic_ai.models.ALLOW_MODEL_REQUESTS", False)
    agents.set_trace_processors([])
    with asyncio.Runner():  # `run_sync` takes the thread's loop, and leaves it open
        yield


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def asynchronous(request):
    return request.param


@pytest.fixture(params=[drivers.LangChain, drivers.LangGraph, drivers.OpenAIAgents, drivers.PydanticAI])
def build(request, asynchronous):
    return lambda **settings: request.param(Guards(**settings), asynchronous)


@pytest.fixture
def events(monkeypatch):
    seen = []
    apply = Guard._apply
    monkeypatch.setattr(Guard, "_apply", lambda guard, event: seen.append(event) or apply(guard, event))
    return seen


def warnings(driver):
    return [shown.count(WARNING) for shown in driver.inputs]


def test_the_warning_reaches_the_next_input_and_does_not_pile_up(build):
    driver = build()
    assert driver.run([[MISSING]] * 6) == "done"
    assert warnings(driver) == [0, 0, 0, 0, 0, 1, 1]


def test_enforce_stops_the_run_and_a_person_can_start_another_turn(build):
    driver = build(mode="enforce")
    assert driver.run([[MISSING]] * 40).startswith(STOPPED)
    assert 5 < len(driver.inputs) < 30
    assert driver.run([[MISSING]]) == "done"
    assert warnings(driver) == [0, 0]


def test_a_healthy_run_is_left_alone(build):
    driver = build(mode="enforce")
    assert driver.run([[page] for page in range(8)]) == "done"
    assert warnings(driver) == [0] * 9


def test_an_observed_run_is_left_alone(build):
    driver = build(mode="observe")
    assert driver.run([[MISSING] * 4] * 7) == "done"
    assert warnings(driver) == [0] * 8
    assert driver.guards["chat"].status.spent.steps == 28


def test_a_halt_stops_that_session_only_and_outlasts_a_new_turn(build):
    driver = build()
    assert "operator has halted" in driver.run([[1], [HALTS], [2], [3]])
    assert len(driver.inputs) == 2
    assert driver.run([[1]]).startswith(STOPPED)
    assert driver.inputs == []
    assert driver.run([[1]], session="another") == "done"


def test_turns_batches_bad_arguments_and_exceptions_are_recorded(build, events):
    with suppress(RuntimeError):  # some frameworks let it end the run
        build().run([[1, 2], ["many"], [CRASHES]])
    turn, first, second, invalid, crash, *_last_words = events
    assert crash.input_tokens == 1000
    assert (turn.role, turn.text, turn.session_id) == ("user", "go", "chat")
    assert (first.tool, first.args, first.result) == ("fetch", {"page": 1}, "Chapter 1 of the manual")
    assert first.batch_id == second.batch_id
    assert len({second.batch_id, invalid.batch_id, crash.batch_id} - {None}) == 3
    assert (invalid.args, invalid.success) == ({"page": "many"}, False)
    assert (crash.success, crash.result) == (False, "RuntimeError: disk on fire")


def test_each_reply_is_priced_once(build):
    driver = build(policy=Policy(prices={MODEL: {"input": 1000, "output": 2000, "cached": 0}}))
    driver.run([[1, 2], *[[MISSING]] * 5])
    status = driver.guards["chat"].status
    assert (status.wasted.tokens, status.wasted.cost_usd) == (5 * 1050, 5 * 0.5)
    driver.run([[HALTS]])  # Last words count by the next turn.
    assert driver.guards["chat"].status.spent.cost_usd == 8 * 0.5


def test_langchain_runs_with_no_thread_are_sessions_of_their_own():
    def other():
        """Never called."""

    driver = drivers.LangChain(Guards(), asynchronous=False)
    watch = langchain.SpiralWatch(driver.guards)
    driver.graph = create_agent(drivers.ScriptedChat(driver=driver), [other], middleware=[watch])
    for _ in range(2):
        driver.run([[1]] * 5, session=None)  # this agent has no tool named `fetch`
        assert warnings(driver) == [0, 0, 0, 0, 0, 1]
    assert len(driver.guards) == 2


def test_openai_keeps_the_users_own_callbacks():
    driver = drivers.OpenAIAgents(Guards(), asynchronous=True)
    driver.base.tool_error_formatter = lambda _: "my own words"
    driver.base.call_model_input_filter = lambda data: replace(
        data.model_data, input=data.model_data.input[-1:]
    )
    driver.run([[CRASHES]] * 5)
    assert all(text in driver.inputs[-1] for text in ("my own words", WARNING))
    assert not any(text in driver.inputs[-1] for text in ("'go'", "disk on fire"))


def test_openai_does_not_take_a_task_for_a_sub_agent_for_a_persons_turn():
    driver = drivers.OpenAIAgents(Guards(), asynchronous=True)
    helper = agents.Agent("helper", model=ScriptedModel([[assistant_message("Error: cannot")]] * 5))
    asks = [[function_call("ask", {"input": "help"}, call_id=f"call_{n}")] for n in range(5)]
    model = ScriptedModel([*asks, [assistant_message("done")]])
    boss = agents.Agent("boss", model=model, tools=[helper.as_tool("ask", "Ask.")])
    agents.Runner.run_sync(boss, "go", run_config=driver.watch.run_config(base=driver.base))
    assert WARNING in repr(model.last_call.input)


def test_settings_beside_a_guard_are_refused():
    with pytest.raises(ValueError, match="give mode to the Guard"):
        langchain.SpiralWatch(Guard(), mode="enforce")


@pytest.mark.parametrize(
    ("adapter", "package"),
    [
        ("langchain", "langchain.agents.middleware"),
        ("openai_agents", "agents"),
        ("pydantic_ai", "pydantic_ai"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, adapter, package):
    module = f"spiralwatch.client.adapters.{adapter}"
    monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf"pip install 'spiralwatch\[{adapter.replace('_', '-')}\]'"):
        importlib.import_module(module)


def test_a_watched_model_still_streams():
    model = langchain.SpiralWatch().watch(GenericFakeChatModel(messages=iter(["two words"])))
    assert [chunk.content for chunk in model.stream("go")] == ["two", " ", "words"]


def test_pydantic_ai_keeps_the_warning_out_of_the_history():
    driver = drivers.PydanticAI(Guards(), asynchronous=True)
    driver.run([[MISSING]] * 5)
    assert WARNING in driver.inputs[-1]
    assert WARNING not in repr(driver.result.all_messages())


def test_a_langchain_summary_is_one_compaction_and_no_person(events):
    def replies(*texts):
        return GenericFakeChatModel(messages=iter(texts))

    summariser = SummarizationMiddleware(replies("so far"), trigger=("messages", 4), keep=("messages", 1))
    watch = langchain.SpiralWatch(Guard())
    agent = create_agent(replies("one", "two"), middleware=[summariser, watch])
    history = agent.invoke({"messages": [HumanMessage(text) for text in "abcd"]})["messages"]
    watch.watch(replies("three")).invoke(history)
    assert [(event.role, event.compaction) for event in events] == [("user", None), ("system", True)]
    assert events[1].text.endswith("so far")
