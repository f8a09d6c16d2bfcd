from datetime import UTC, datetime

import pytest

from spiralwatch.formats.hooks.calls import Context, read_call
from spiralwatch.formats.hooks.dialects import DIALECTS
from spiralwatch.formats.hooks.masking import Masker
from spiralwatch.formats.hooks.replies import reply_to
from spiralwatch.model.api import SessionVerdict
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
    event = read("gemini-cli", "AfterTool", tool_name="run_shell_command", tool_response=response).event
    assert (event.result, event.success) == (result, success)


@pytest.mark.parametrize(
    ("fields", "role"),
    [
        ({"prompt": "go"}, "user"),
        ({"prompt": "go", "agent_id": "a"}, "system"),
        ({"prompt": "<task-notification>done"}, "system"),
    ],
)
def test_only_a_person_is_a_user(fields, role):
    assert read("claude-code", "UserPromptSubmit", **fields).event.role == role


def test_a_call_that_a_person_interrupts_is_no_failure():
    assert read("claude-code", "PostToolUseFailure", tool_name="Bash", is_interrupt=True).event is None


def test_a_verdict_that_lags_does_not_block_a_persons_prompt():
    lagging = SessionVerdict(session_id="s", action="force_complete", should_stop=True, warning="Looping.")
    assert reply_to(read("claude-code", "UserPromptSubmit", prompt="try this"), lagging) == {}
