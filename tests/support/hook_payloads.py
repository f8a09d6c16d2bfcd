"""Hook inputs, with the fields that each coding agent documents."""

import uuid


def hook(event, session, **fields):
    common = {"session_id": session, "transcript_path": "/t.jsonl", "cwd": "/project"}
    return common | {"hook_event_name": event} | fields


def failed_build(agent, session, command="make", output="make: *** No rule to make target.", **fields):
    """Each has the ids and descriptions that differ between equal calls."""
    unique = uuid.uuid4()
    if agent == "gemini-cli":
        text = f"Output: {output}\nExit Code: 2\nProcess Group PGID: {unique.int % 99999}"
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        return hook("AfterTool", session, **call, tool_response={"llmContent": text}, **fields)
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": unique.hex}
    if agent == "opencode":
        call["tool_response"] = {"status": "completed", "output": output, "metadata": {"exit": 2}}
        return hook("PostToolBatch", session, tool_calls=[call], **fields)
    if agent == "codex":
        return hook("PostToolUse", session, **call, tool_response=f"{output}\nerror: build failed", **fields)
    call["tool_input"]["description"] = f"Build, take {unique}"
    return hook("PostToolUseFailure", session, **call, error=f"Exit code 2\n{output}", **fields)
