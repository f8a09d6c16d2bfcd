"""A call counts once, and calls that only look alike count apart. Each span is an export of its own."""

import pytest

from spiralwatch.formats.call_ids import unique_id
from spiralwatch.formats.spans import translate_export
from tests.support.traces import TOOL, export, judged, span

ASKED = TOOL | {"gen_ai.tool.call.arguments": {"command": "ls"}, "gen_ai.tool.call.result": "a b"}
MCP = TOOL | {"mcp.method.name": "tools/call"}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 30}
UNDER_AGENT = {"parentSpanId": "f" * 16}


def heard(*spans):
    return judged(event for one in spans for event in translate_export(export(one)).events)


def random_id(number):
    return f"call_{number:024}"


def litellm(number, ids, task="go", **fields):
    """A request whose history has a step for each of these call ids."""
    messages = [{"role": "user", "parts": [{"type": "text", "content": task}]}]
    for call_id in ids:
        call = {"id": call_id, "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
        result = {"role": "tool", "tool_call_id": call_id, "parts": [{"type": "text", "content": "a b"}]}
        messages += [{"role": "assistant", "parts": [], "tool_calls": [call]}, result]
    return span(number, CHAT | {"litellm.call_id": str(number), "gen_ai.input.messages": messages}, **fields)


def test_an_mcp_servers_span_is_no_second_call():
    pairs = [
        (span(2 * n, MCP, kind=2, parentSpanId=f"{2 * n + 1:016x}"), span(2 * n + 1, ASKED))
        for n in range(1, 13)
    ]
    calls, _, alerts = heard(*(one for pair in pairs for one in pair))
    assert (len(calls), alerts[0].step) == (12, 5)


def test_an_mcp_clients_span_counts_unless_the_agents_own_is_round_it():
    client = span(1, MCP, kind=3, parentSpanId=f"{2:016x}")
    assert len(translate_export(export(client)).events) == 1
    assert [call.result for call in translate_export(export(client, span(2, ASKED))).events] == ["a b"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_span_and_a_history_give_one_call(order):
    own = span(1, ASKED | {"gen_ai.tool.call.id": random_id(1)}, **UNDER_AGENT)
    [call], [_session], _ = heard(*[own, litellm(2, [random_id(1)], **UNDER_AGENT)][::order])
    assert (call.args, call.result) == ({"command": "ls"}, "a b")


def test_a_history_longer_than_a_sessions_memory_adds_only_its_newest_call():
    ids = list(map(random_id, range(301)))
    calls, [_session], _ = heard(litellm(1, ids[:300]), litellm(2, ids), litellm(3, ids))
    assert len(calls) == 2


def test_calls_numbered_from_0_in_each_reply_count_apart():
    assert len(heard(*(span(n, ASKED | {"gen_ai.tool.call.id": "call_0"}) for n in (1, 2, 3)))[0]) == 3
    calls, [_session], _ = heard(*(litellm(n, ["call_0"] * steps) for n, steps in enumerate((1, 2, 2, 3), 1)))
    assert len(calls) == 3


def test_runs_of_one_prompt_are_sessions_of_their_own():
    assert len(heard(litellm(1, [random_id(1)]), litellm(2, [random_id(2)]))[1]) == 2
    assert len(heard(litellm(1, ["call_0"], "this"), litellm(2, ["call_0"], "that"))[1]) == 2


def test_a_model_call_is_known_by_its_response_id():
    def reply(number, response):
        return span(number, CHAT | {"gen_ai.response.id": response})

    _, [status], _ = heard(reply(1, random_id(1)), reply(2, random_id(1)), reply(3, "id-7"), reply(4, "id-7"))
    assert status.spent.tokens == 90


@pytest.mark.parametrize(
    ("call_id", "is_unique"),
    [
        ("toolu_01A09q90qw90lq917835lq9", True),
        ("call_DdmOpDLvPeRBSyjUTFoQsxxT", True),
        ("D681PevKs", True),
        ("adk-8c1f0a52-3c1e-4f4b-9a57-0e6f1b2c3d4e", True),
        ("call_0", False),
        ("functions.base64encode:12", False),
        ("pyd_ai_tool_call_id__get_weather", False),
        ("<not specified>", False),
    ],
)
def test_which_ids_are_taken_for_unique(call_id, is_unique):
    assert bool(unique_id(call_id)) == is_unique
