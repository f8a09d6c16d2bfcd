from datetime import UTC, datetime

import pytest

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.calls import Context, read_call
from spiralwatch.hooks.dialects import DIALECTS
from spiralwatch.hooks.replies import reply_to
from spiralwatch.hooks.turns import Turns
from spiralwatch.model.api import SessionVerdict
from spiralwatch.text.secrets import Masker
from tests.support.hook_payloads import hook


def read(agent, event, **fields):
    return read_call(DIALECTS[agent], hook(event, "s", **fields), Context(), Masker(b"k"), datetime.now(UTC))


@pytest.mark.parametrize(
    ("response", "result", "success"),
    [
        ({"llmContent": "Output: ok\nProcess Group PGID: 7"}, "Output: ok", True),
        ({"llmContent": "Output: no\nExit Code: 1"}, "Output: no\nExit Code: 1", False),
        ({"llmContent": "", "error": {"message": "denied"}}, {"message": "denied"}, False),
    ],
)
def test_the_outcome_of_a_gemini_command(response, result, success):
    [event] = read("gemini-cli", "AfterTool", tool_name="run_shell_command", tool_response=response).events
    assert (event.result, event.success) == (result, success)


@pytest.mark.parametrize(
    ("fields", "role"),
    [
        ({"prompt": "go"}, "user"),
        ({"prompt": "go", "agent_id": "a"}, "system"),
        ({"prompt": "<task-notification>done"}, "system"),
        ({"prompt": "Stop hook feedback: go on"}, "system"),
        ({"prompt": "Continue working toward the active thread goal."}, "system"),
    ],
)
def test_only_a_person_is_a_user(fields, role):
    assert read("claude-code", "UserPromptSubmit", **fields).events[0].role == role


def test_a_call_that_a_person_interrupts_is_no_failure():
    assert read("claude-code", "PostToolUseFailure", tool_name="Bash", is_interrupt=True).events == []


def test_a_verdict_that_lags_does_not_block_a_persons_prompt():
    lagging = SessionVerdict(session_id="s", action="force_complete", should_stop=True, warning="Looping.")
    assert reply_to(read("claude-code", "UserPromptSubmit", prompt="try this"), lagging) == {}


@pytest.mark.parametrize(
    ("agent", "fields", "summary"),
    [("claude-code", {"compact_summary": "So far"}, "So far"), ("codex", {}, None)],
)
def test_a_compaction_is_one_system_message(agent, fields, summary):
    assert "PostCompact" in AGENTS[agent].events
    assert read(agent, "PreCompact", trigger="auto").events == []
    assert read(agent, "SessionStart", source="compact").events == []
    [event] = read(agent, "PostCompact", trigger="auto", **fields).events
    assert (event.role, event.compaction, event.text) == ("system", True, summary)


def test_geminis_hook_before_every_request_is_no_compaction():
    assert read("gemini-cli", "PreCompress", trigger="auto").events == []


@pytest.mark.parametrize(
    ("agent", "name", "fields"),
    [
        ("claude-code", "Stop", {}),
        ("codex", "Stop", {"last_assistant_message": None}),
        ("gemini-cli", "AfterAgent", {"prompt_response": "[no response text]"}),
    ],
)
def test_an_empty_reply_is_sent(agent, name, fields):
    [event] = read(agent, name, stop_hook_active=False, **fields).events
    assert (event.role, event.text) == ("assistant", "")


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_turn_that_a_stop_hook_forced_follows_a_system_message(agent):
    feedback, reply = read(agent, "Stop", stop_hook_active=True, last_assistant_message="Done.").events
    assert (feedback.role, reply.role) == ("system", "assistant")
    assert feedback.event_id != reply.event_id


def gemini_turns(*steps):
    """Each step is a second and a prompt, or a second, the replies so far and `stop_hook_active`."""
    turns, said = Turns(), []
    for second, text, *forced in steps:
        if forced:
            payload = hook("AfterAgent", "s", prompt_response=text, stop_hook_active=forced[0])
        else:
            payload = hook("BeforeAgent", "s", prompt=text)
        dialect = DIALECTS["gemini-cli"]
        payload = turns.explain(dialect, payload | {"timestamp": f"2026-01-01T10:00:{second:02}Z"})
        [event] = read_call(dialect, payload, Context(), Masker(b"k"), datetime.now(UTC)).events
        said.append((event.role, event.text))
    return said


def test_gemini_feedback_is_no_person_and_each_reply_stands_alone():
    said = gemini_turns(
        (0, "fix it"),
        (5, "Done.", False),
        (6, "Go on"),
        (10, "Done.\nReally.", True),
        (11, "Go on"),
        (15, "Done.\nReally.", True),
        (40, "thanks"),
        (45, "Done.\nReally. Bye.", False),
    )
    assert [role for role, _ in said[::2]] == ["user", "system", "system", "user"]
    assert [text for _, text in said[1::2]] == ["Done.", "Really.", "", "Done.\nReally. Bye."]


def test_a_slow_hooks_feedback_to_gemini_is_known_the_second_time():
    said = gemini_turns((0, "fix it"), (1, "a", False), (20, "Go on"), (21, "a\nb", True), (40, "Go on"))
    assert [role for role, _ in said[::2]] == ["user", "user", "system"]
