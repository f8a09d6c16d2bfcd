"""Every reader passes on the model and the kinds of tokens, and a stated cost is charged once."""

import pytest

from spiralwatch.core.prices import spend_of
from spiralwatch.model.policy import Policy
from tests.formats.transcripts.files import atif, atif_step, claude, lines, read, save

MODEL = "claude-sonnet-4-5"
ANTHROPIC = {
    "input_tokens": 100,
    "cache_read_input_tokens": 700,
    "cache_creation_input_tokens": 200,
    "output_tokens": 50,
}
CHAT = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "prompt_tokens_details": {"cached_tokens": 700, "cache_write_tokens": 200},
}
CODEX = {
    "input_tokens": 1000,
    "cached_input_tokens": 700,
    "cache_write_input_tokens": 200,
    "output_tokens": 50,
}
OPENHANDS = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "cache_read_tokens": 700,
    "cache_write_tokens": 200,
}
OPENCODE = {"input": 100, "output": 30, "reasoning": 20, "cache": {"read": 700, "write": 200}}
LISTED_COST = (100 * 3 + 700 * 0.3 + 200 * 3.75 + 50 * 15) / 1e6

REPLY = {"role": "assistant", "content": "done"}
CLAUDE_REPLY = claude("assistant", "done", {"id": "m", "model": MODEL, "usage": ANTHROPIC})
MINI_SWE_AGENT = {
    "trajectory_format": "mini-swe-agent-1",
    "messages": [REPLY | {"extra": {"response": {"model": MODEL, "usage": CHAT}}}],
}


def openhands(**usage_to_metrics):
    return {
        "kind": "ConversationStateUpdateEvent",
        "source": "environment",
        "value": {"usage_to_metrics": usage_to_metrics},
    }


def opencode(used):
    about, step = {"role": "assistant", "modelID": MODEL}, {"type": "step-finish", "tokens": used, "cost": 0}
    return {"info": {"id": "ses_1"}, "messages": [{"info": about, "parts": [step]}]}


@pytest.fixture
def spending(tmp_path):
    return lambda *records: [
        event for event in read(save(tmp_path / "run", lines(*records))) if event.tokens or event.cost_usd
    ]


def kinds(event):
    return event.model, event.input_tokens, event.output_tokens, event.cached_tokens, event.cache_write_tokens


def cost(events):
    return sum(spend_of(event, event.model, Policy()).cost_usd for event in events)


@pytest.mark.parametrize(
    "records",
    [
        [CLAUDE_REPLY, CLAUDE_REPLY],
        [
            {"type": "turn_context", "payload": {"model": MODEL}},
            *[{"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": CODEX}}}]
            * 2,
        ],
        [atif(atif_step("a", metrics=CHAT), agent={"model_name": MODEL})],
        [MINI_SWE_AGENT],
        [openhands(agent={"model_name": MODEL, "accumulated_token_usage": OPENHANDS})] * 2,
        [{"model": MODEL, "messages": [REPLY | {"usage": CHAT}]}],
        [opencode(OPENCODE)],
        [opencode(OPENCODE | {"output": 50, "total": 1050})],
    ],
)
def test_each_format_gives_the_same_counts_and_so_the_same_cost(spending, records):
    (event,) = spending(*records)
    assert (event.tokens, kinds(event)) == (1050, (MODEL, 1000, 50, 700, 200))
    assert cost([event]) == pytest.approx(LISTED_COST)


def test_geminis_thoughts_are_output(spending):
    used = {"input": 1000, "output": 30, "thoughts": 20, "cached": 700, "total": 1050}
    reply = {"id": "a", "type": "gemini", "content": "done", "model": "gemini", "tokens": used}
    (event,) = spending({"sessionId": "s", "projectHash": "p"}, reply, reply)
    assert kinds(event) == ("gemini", 1000, 50, 700, None)


def test_a_gateways_total_that_leaves_out_the_cache_is_not_believed(spending):
    (event,) = spending(claude("assistant", "done", {"usage": ANTHROPIC | {"total_tokens": 150}}))
    assert event.tokens == 1050


def test_two_models_never_share_an_event(spending):
    metrics = {name: {"model_name": name, "accumulated_token_usage": OPENHANDS} for name in ("big", "small")}
    assert [(event.model, event.tokens) for event in spending(openhands(**metrics))] == [
        ("big", 1050),
        ("small", 1050),
    ]


@pytest.mark.parametrize(
    "records",
    [
        [
            {"type": "system", "subtype": "init", "session_id": "s"},
            CLAUDE_REPLY,
            {"type": "result", "subtype": "success", "session_id": "s", "total_cost_usd": 0.5},
        ],
        [MINI_SWE_AGENT | {"info": {"model_stats": {"instance_cost": 0.5}}}],
    ],
)
def test_a_total_at_the_end_is_the_cost_of_the_run_and_the_replies_have_their_share(spending, records):
    events = spending(*records)
    assert (cost(events[:1]), cost(events)) == pytest.approx((LISTED_COST, 0.5))


@pytest.mark.parametrize("is_stream", [True, False])
def test_a_total_is_not_charged_again_by_the_policys_price_of_an_unlisted_model(spending, is_stream):
    stream = [
        {"type": "system", "subtype": "init", "session_id": "s"},
        claude("assistant", "done", {"id": "m", "model": "ours", "usage": ANTHROPIC}),
        {"type": "result", "subtype": "success", "session_id": "s", "total_cost_usd": 0.5},
    ]
    run = MINI_SWE_AGENT | {"messages": [REPLY | {"extra": {"response": {"model": "ours", "usage": CHAT}}}]}
    events = spending(*stream if is_stream else [run | {"info": {"model_stats": {"instance_cost": 0.5}}}])
    policy = Policy(prices={"ours": {"input": 400, "output": 2000}})
    assert sum(spend_of(event, "ours", policy).cost_usd or 0 for event in events) == 0.5
    assert kinds(spending(run)[0]) == ("ours", 1000, 50, 700, 200)  # with no total, the policy may price it


def test_a_chats_total_adds_only_what_its_messages_left_out(spending):
    total = {"prompt_tokens": 2500, "completion_tokens": 100}
    events = spending({"model": MODEL, "messages": [REPLY | {"usage": CHAT}] * 2, "usage": total})
    assert [event.tokens for event in events] == [1050, 1050, 500]
