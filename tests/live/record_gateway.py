"""`python -m tests.live.record_gateway` makes the recordings in tests/gateway/recorded again.

Each agent fails twice, hands a task to a subagent, fails again with its context full, and three times more.
"""

import json
import re
import tempfile
from pathlib import Path

from spiralwatch.formats.transcripts.harness import _OPENINGS
from spiralwatch.gateway.history import _ASKS_FOR_SUMMARY
from spiralwatch.gateway.sessions import HEADERS
from spiralwatch.gateway.steps import _SIDE_PROMPTS
from tests.live import scripted_model
from tests.live.isolation import isolate
from tests.live.programs import CODING_AGENTS, TASK, Sandbox
from tests.live.scripted_model import INPUT_TOKENS, LAST_WORDS, Call, ScriptedModel

RECORDED = Path(__file__).parents[1] / "gateway" / "recorded"
FAILING, SUBTASK = "ls /no/such/folder", "look around"
_OURS = re.compile(rf'"?({TASK}|{SUBTASK}|{LAST_WORDS})"?|(?s:.{{0,200}}(/no/such/folder|looked).{{0,40}})')
_MARKS = (*_OPENINGS, *_SIDE_PROMPTS, _ASKS_FOR_SUMMARY)
_SUBAGENT_HEADERS = {"x-claude-code-agent-id", "x-codex-parent-thread-id", "x-parent-session-id"}


class Recorder(ScriptedModel):
    def __init__(self, agent):
        super().__init__(self._script(agent))
        self.seen, self._subagent = [], ScriptedModel(["echo looked"])

    def next_call(self, request):
        self.seen.append(request)
        scripted_model.INPUT_TOKENS = INPUT_TOKENS
        if _SUBAGENT_HEADERS & set(map(str.lower, request.headers)):
            return self._subagent.next_call(request)
        return None if any(map(request.holds, _SIDE_PROMPTS)) else super().next_call(request)

    def _script(self, agent):
        yield from [FAILING] * 2
        task = {"description": "look", "prompt": SUBTASK}
        if agent == "claude-code":
            yield Call("Agent", task | {"run_in_background": False})
        elif agent == "opencode":
            yield Call("task", task | {"subagent_type": "general"})
        else:
            yield Call("spawn_agent", {"message": SUBTASK}, "multi_agent_v1")
            spawned = json.loads(self.requests[-1].body["input"][-1]["output"])["agent_id"]
            yield Call("wait_agent", {"targets": [spawned]}, "multi_agent_v1")
        scripted_model.INPUT_TOKENS = 990_000
        yield from [FAILING] * 4


def record(agent, sandbox):
    with Recorder(agent) as model:
        command = CODING_AGENTS[agent](sandbox, model.url)
        if agent == "opencode":  # It compacts only for a model whose size it knows.
            settings = json.loads((path := sandbox.work / "opencode.json").read_text())
            settings["provider"]["scripted"]["models"]["scripted"]["limit"] = {
                "context": 10**5,
                "output": 8000,
            }
            sandbox.write(path, settings)
        assert sandbox.run(*command).returncode == 0
    return model.seen


def as_lines(requests):
    """Each message once, and each request with the numbers of its messages."""
    messages = {}
    for _, headers, body in requests:
        field = "messages" if "messages" in body else "input"
        history = [json.dumps({"message": _cut(message)}, ensure_ascii=False) for message in body[field]]
        for line in history:
            if line not in messages:
                messages[line] = len(messages)
                yield line
        kept = {name: value.split()[0] for name, value in headers.items() if name.lower() in HEADERS}
        yield json.dumps(
            {"headers": kept, "tools": bool(body.get("tools")), field: [*map(messages.get, history)]}
        )


def _cut(value, name=""):
    """Of the agent's own prose, only the marks that spiralwatch looks for stay."""
    if isinstance(value, dict):
        return {name: _cut(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_cut(inner, name) for inner in value]
    if name not in ("content", "text", "output") or not value or _OURS.fullmatch(value):
        return value
    if tag := re.match(r"<([\w-]+)>", value):
        return f"<{tag[1]}>…</{tag[1]}>"
    return next((mark for mark in _MARKS if value.startswith(mark)), "…")


if __name__ == "__main__":
    isolate()
    for agent in ("claude-code", "codex", "opencode"):
        with tempfile.TemporaryDirectory() as folder:
            lines = as_lines(record(agent, Sandbox(folder)))
            (RECORDED / f"{agent}.jsonl").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
