from datetime import UTC, datetime

import pytest
from genai_prices import Usage
from genai_prices.data import providers

from spiralwatch import Policy, parse_event
from spiralwatch.core import Engine, Session, dump_session, load_session
from spiralwatch.core.prices import spend_of
from spiralwatch.evaluation.recorder import Recorder
from spiralwatch.views.signals import describe_waste

USED = {"input_tokens": 10_000, "cached_tokens": 6000, "cache_write_tokens": 1000, "output_tokens": 200}
# 3,000 fresh at $3, 6,000 read at $0.30, 1,000 written at $3.75 and 200 put out at $15, for a million.
SONNET = 0.01755
OWN = Policy(prices={"ours-*": {"input": 100, "output": 1000}})


def call(**fields):
    failure = {"tool": "bash", "args": "make", "result": "error: no rule", "success": False}
    return parse_event({"type": "tool_action", "session_id": "s", **failure, **fields})


def spend(model, policy=OWN, **fields):
    return spend_of(call(**{"time": "2025-11-01T12:00:00Z"} | fields), model, policy)


def wasted(events, policy=OWN):
    engine, session = Engine(policy), Session("s")
    for event in events:
        session = load_session(dump_session(session))
        engine.apply(session, event)
    return engine.status(session).wasted


@pytest.mark.parametrize(
    "model",
    [
        "claude-sonnet-4-5",
        "Claude-Sonnet-4-5-20250929",
        "anthropic/claude-sonnet-4-5",
        "anthropic:claude-sonnet-4-5",
        "openrouter/anthropic/claude-sonnet-4.5",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
def test_a_listed_model_is_priced_however_it_is_spelt(model):
    assert spend(model, **USED) == (10_200, pytest.approx(SONNET))


def test_input_that_leaves_out_the_cache_costs_the_same():
    assert spend("claude-sonnet-4-5", **USED | {"input_tokens": 3000}) == (10_200, pytest.approx(SONNET))


@pytest.mark.parametrize("input_tokens", [10_000, 200_000, 900_000])
def test_prices_equal_the_librarys_own_sums(input_tokens):
    time, compared = datetime(2025, 11, 1, 12, tzinfo=UTC), 0
    usage = Usage(
        input_tokens=input_tokens, cache_read_tokens=6000, cache_write_tokens=1000, output_tokens=200
    )
    for provider in (p for p in providers if p.id in ("anthropic", "openai", "google", "deepseek")):
        for model in provider.models:
            if model.is_match(model.id) and vars(model.get_prices(time)).get("output_mtok"):
                listed = provider.find_model(model.id).calc_price(
                    usage, provider, genai_request_timestamp=time
                )
                ours = spend(f"{provider.id}/{model.id}", **USED | {"input_tokens": input_tokens})
                assert ours.cost_usd == pytest.approx(float(listed.total_price)), model.id
                compared += 1
    assert compared > 50


def test_the_price_is_that_of_the_events_day():
    times = ("2025-05-01T00:00:00Z", "2025-07-01T00:00:00Z", "0001-01-01T00:00:00+05:00", None)
    before, after, *undated = (spend("o3", input_tokens=10**6, time=time).cost_usd for time in times)
    assert (before, after) == (10, 2)
    assert undated[0] == undated[1] > 0


@pytest.mark.parametrize(
    "model", [None, "made-up", "ollama/deepseek-r1", "openai/made-up", "whisper-1", "/:"]
)
def test_an_unknown_model_has_no_cost(model):
    assert spend(model, **USED) == (10_200, None)


def test_what_the_sender_says_wins():
    assert spend("claude-sonnet-4-5", **USED, tokens=7, cost_usd=0) == (7, 0)


def test_the_policy_overrides_the_list_by_its_longest_name():
    free, dear = {"input": 0, "output": 0}, {"input": 1000, "output": 0, "cached": 0}
    for prices in ({"*": free, "Claude-*": dear}, {"Claude-*": dear, "*": free}):
        policy = Policy(prices=prices)
        assert spend("claude-sonnet-4-5", policy, **USED).cost_usd == 4
        assert spend("gpt-5", policy, **USED).cost_usd == 0
        assert policy.digest != Policy().digest


def test_the_model_stays_with_the_session():
    events = [call(model="ours-1", input_tokens=1000), *[call(input_tokens=1000)] * 4]
    assert describe_waste(wasted(events)) == "5 steps, 5,000 tokens, $0.50"
    recorder = Recorder([OWN])
    for event in events:
        recorder.add(event)
    assert recorder.runs["s"].now.calls.micro_usd == 500_000


@pytest.mark.parametrize(
    ("models", "unpriced", "words"),
    [(["other"] * 5, 5000, "cost unknown"), (["ours-1"] * 3 + ["other"] * 2, 2000, "at least $0.30")],
)
def test_an_unknown_cost_never_reads_as_nothing(models, unpriced, words):
    waste = wasted(call(model=model, input_tokens=1000) for model in models)
    assert waste.unpriced_tokens == unpriced
    assert describe_waste(waste) == f"5 steps, 5,000 tokens, {words}"


def test_priced_tokens_count_towards_the_budget():
    engine, session = (
        Engine(Policy(prices=OWN.prices, profiles={"default": {"max_cost_usd": 1}})),
        Session("s"),
    )
    usage = {"type": "message", "session_id": "s", "role": "system", "model": "ours-1", "output_tokens": 400}
    verdicts = [engine.apply(session, parse_event(usage)) for _ in range(3)]
    assert [[match.pattern for match in verdict.patterns] for verdict in verdicts] == [[], [], ["BUDGET"]]


def test_only_a_star_is_special_in_the_name_of_a_price():
    policy = Policy(prices={"ours-*[1m]": {"input": 1, "output": 1}})
    costs = [spend(model, policy, input_tokens=10**6).cost_usd for model in ("ours-big[1m]", "ours-m")]
    assert costs == [1, None]


@pytest.mark.parametrize("parts", [{"input_tokens": 0, "output_tokens": 0}, {"output_tokens": 10}])
def test_a_total_is_not_priced_as_if_it_had_no_input(parts):
    assert spend("gpt-5", tokens=9000, **parts) == (9000, None)
