"""What is read from a request, and what is added to it."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.gateway.history import messages_of, newest_step
from spiralwatch.gateway.steps import read_step
from spiralwatch.gateway.warning import with_warning
from spiralwatch.text.secrets import Masker
from tests.support.conversations import APIS, FAILURE, AnthropicMessages, ChatCompletions

MARK = {"cache_control": {"type": "ephemeral"}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "no"}
NOTE = {"type": "text", "text": "note"}
WARNING = {"type": "text", "text": "!"}
SCREEN = {"type": "computer_call_output", "output": {"type": "computer_screenshot"}}


def user(*parts, role="user"):
    return {"role": role, "content": list(parts)}


def events(body):
    return read_step(newest_step(body), "user", "", Masker(b"key"))


@pytest.mark.parametrize("api", APIS)
def test_a_warning_ends_the_last_result_and_changes_nothing_else(api):
    conversation = api()
    conversation.call(result="first")
    conversation.call()
    body = conversation.body()
    before = json.dumps(body)
    assert json.dumps(body | with_warning(body, "!")) == before.replace(FAILURE, f"{FAILURE}\\n\\n!")
    assert json.dumps(body) == before


@pytest.mark.parametrize(
    ("field", "ending", "expected"),
    [
        ("messages", [user(RESULT | MARK)], [user(RESULT | MARK, WARNING)]),
        (
            "messages",
            [user(RESULT | {"content": [NOTE | MARK]})],
            [user(RESULT | {"content": [NOTE | MARK, WARNING]})],
        ),
        ("messages", [user(NOTE | MARK, role="system")], [user(NOTE | MARK, WARNING, role="system")]),
        (
            "messages",
            [{"role": "tool", "content": "no"} | MARK],
            [{"role": "tool", "content": "no"} | MARK, {"role": "user", "content": "!"}],
        ),
        (
            "messages",
            [user(NOTE), {"role": "assistant", "content": "{"}],
            [user(NOTE, WARNING), {"role": "assistant", "content": "{"}],
        ),
        ("input", [user()], [user({"type": "input_text", "text": "!"})]),
        ("input", [SCREEN], [SCREEN, {"role": "user", "content": "!"}]),
    ],
)
def test_a_warning_goes_after_what_is_marked_and_in_the_apis_own_shape(field, ending, expected):
    assert with_warning({field: copy.deepcopy(ending)}, "!") == {field: expected}


@pytest.mark.parametrize("api", APIS)
def test_only_the_ends_of_a_history_are_read(api):
    class Counted(dict):
        reads = 0

        def get(self, *arguments):
            Counted.reads += 1
            return super().get(*arguments)

    conversation, reads, sizes = api(), [], []
    for calls in (100, 2000):
        for _ in range(calls):
            conversation.call()
        conversation.messages = list(map(Counted, conversation.messages))
        Counted.reads = 0
        sizes.append(len(newest_step(conversation.body()).model_dump_json(exclude={"position"})))
        reads.append(Counted.reads)
    assert (reads[0], sizes[0]) == (reads[1], sizes[1])


def test_secrets_are_masked_and_still_tell_calls_apart():
    found = []
    for secret in ("ghp_" + "a1" * 18, "ghp_" + "b2" * 18):
        conversation = ChatCompletions()
        conversation.call(f"gh --token {secret}", f"bad token {secret}\n" + "x" * 300_000)
        conversation.say(f"Use {secret}")
        call, words = events(conversation.body())
        assert secret not in json.dumps([call, words])
        assert len(call["result"]) < 40_000
        found.append(call["args"])
    assert found[0] != found[1]


def test_a_persons_words_count_beside_a_result_and_after_a_summary():
    conversation = AnthropicMessages()
    conversation.call()
    conversation.messages[-1]["content"].append(NOTE)
    summary = {"type": "text", "text": "This session is being continued from an earlier one."}
    for body in (conversation.body(), {"messages": [user(summary, NOTE)], "tools": [{}]}):
        assert [(one["role"], one["text"]) for one in events(body) if "role" in one] == [("user", "note")]


def test_words_put_in_the_models_mouth_are_not_its_reply():
    conversation = AnthropicMessages()
    conversation.call()
    conversation.say("{", "assistant")
    assert [one["type"] for one in events(conversation.body())] == ["tool_action"]


_WORDS = st.sampled_from(
    ["user", "assistant", "tool", "tool_use", "tool_result", "function_call", "a_call_output"]
)
_NAMES = st.sampled_from(
    ["role", "type", "content", "text", "tool_calls", "function", "id", "call_id", "output"]
)
_JUNK = st.recursive(
    st.none() | st.integers() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner),
    max_leaves=12,
)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.dictionaries(_NAMES, _JUNK) | _JUNK, max_size=4))
def test_any_history_can_be_read_and_warned(history):
    body = {"messages": history}
    assert all(one["event_id"] for one in events(body))
    assert "!" in json.dumps(messages_of(with_warning(body, "!")))
