"""Records the files of tests/formats/transcripts/recordings again, cut down to what the readers read.

python -m tests.live.record_transcripts codex gemini-cli opencode
python -m tests.live.record_transcripts browser-use=PYTHON     (of an environment that has browser-use)
"""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.live import programs, scripted_model
from tests.live.isolation import isolate
from tests.live.scripted_model import Call, ScriptedModel
from tests.support.servers import Server

HERE = Path(__file__).parent
RECORDINGS = HERE.parent / "formats" / "transcripts" / "recordings"
SHOP = [sys.executable, str(HERE / "shop_server.py")]
LOOP = ["cat nosuch"] * 7

_WHOLE = {
    "args",
    "arguments",
    "input",
    "parameters",
    "action",
    "response",
    "tokens",
    "usage",
    "agents_states",
}
_FIELDS = """
    id type role content text timestamp model name status result output error message messages
    thread_id item command aggregated_output server tool prompt receiver_thread_ids
    sessionId projectHash kind toolCalls thoughts functionResponse functionCall $patch $set
    session_id tool_name tool_id stats input_tokens output_tokens total_tokens cached models gemini-2.5-flash
    info parts part sessionID parentID messageID modelID callID state metadata exit time created end cost
    summary synthetic compaction_continue
    history model_output extracted_content is_done success interacted_element x_path url title
    step_end_time state_message
"""
_KEPT = _WHOLE | set(_FIELDS.split())
# The programs' own prose, and what takes its place.
_PROSE = {
    r"(?s)(?<=<session_context>).*(?=</session_context>)": "",
    r"(?s)(?<=</user_request>).*(?=<browser_state>)|(?<=</browser_state>).*": "",
    r"(?s)^Continue if you have next steps.*": "Go on.",
    r"(?s)^The user has specified a rule.*": "Denied.",
    r"(?s) (Available tools|Did you mean).*": "",
}


def cut(value, is_whole=False):
    if isinstance(value, dict):
        kept = (key for key in value if is_whole or key in _KEPT)
        return {key: cut(value[key], is_whole or key in _WHOLE) for key in kept}
    if isinstance(value, list):
        return [cut(item, is_whole) for item in value]
    for prose, stand_in in _PROSE.items() if isinstance(value, str) else ():
        value = re.sub(prose, stand_in, value)
    return value


def keep(name, text, sandbox):
    text = text.replace(str(sandbox.work), "/repo")
    records = [json.loads(text)] if name.endswith(".json") else map(json.loads, text.splitlines())
    records = (cut(record) for record in records if record.get("item", {}).get("type") != "error")
    (path := RECORDINGS / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def amend(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def codex(sandbox):
    def patch(body):
        return f"apply_patch <<'EOF'\n*** Begin Patch\n{body}\n*** End Patch\nEOF"

    steps = [
        *("echo 'a b' \"c\"", "exit 1", patch("*** Add File: a.txt\n+one"), "rm -rf refused"),
        *(Call("find", {"item": item}, "mcp__shop") for item in ("good", "bad")),
        *(*LOOP, Call("spawn_agent", {"message": "look"}, "multi_agent_v1")),
    ]
    with ScriptedModel(steps) as model:
        *command, task = programs.codex(sandbox, model.url)
        command += ["-c", f'mcp_servers.shop={{command="{SHOP[0]}", args=["{SHOP[1]}"]}}']
        printed = (
            sandbox.run(*command, task).stdout + sandbox.run(*command, "resume", "--last", "go on").stdout
        )
    keep("codex-exec.jsonl", printed, sandbox)


def gemini_cli(sandbox):
    steps = [
        *("echo hi", "exit 1", Call("write_file", {"file_path": "a.txt", "content": "one"})),
        *(Call("read_file", {"file_path": name}) for name in ("a.txt", "b.txt")),
        *(Call("mcp_shop_find", {"item": "good"}), Call("nosuch", {})),
        Call("invoke_agent", {"agent_name": "generalist", "prompt": "look"}),
        *("echo sub", Call("complete_task", {"result": {"response": "seen"}})),
        *(*LOOP, None, "echo kept", None, "echo after"),
    ]
    settings = sandbox.home / ".gemini/settings.json"
    with ScriptedModel(steps) as model, Server(sandbox.home) as server:
        *command, task = programs.gemini_cli(sandbox, model.url)
        amend(settings, mcpServers={"shop": {"command": SHOP[0], "args": SHOP[1:]}})
        sandbox.run("spiralwatch", "hook", "install", "gemini-cli", f"--url={server.url}")
        keep("gemini-stream.jsonl", sandbox.run(*command, task).stdout, sandbox)
        sandbox.run(*command, "go on", "--resume=latest")
        amend(settings, model={"compressionThreshold": 0.0005})
        sandbox.run(*command, "once more", "--resume=latest")
    for chat in sandbox.home.glob(".gemini/tmp/*/chats/**/*.jsonl"):
        name = "session.jsonl" if chat.parent.name == "chats" else "parent/subagent.jsonl"
        keep(f"gemini/chats/{name}", chat.read_text(), sandbox)


def opencode(sandbox):
    def overflow_once(number):
        scripted_model.INPUT_TOKENS = 200_000 if number == 2 else 1000

    steps = [
        *("echo hi", "exit 1", Call("write", {"filePath": "a.txt", "content": "one"}), "rm denied"),
        *(Call("shop_find", {"item": item}) for item in ("good", "bad")),
        Call("task", {"subagent_type": "general", "prompt": "look", "description": "look"}),
        *("echo sub", None, *LOOP),
    ]
    settings = sandbox.work / "opencode.json"
    with ScriptedModel(steps, overflow_once) as model:
        command = programs.opencode(sandbox, model.url)
        provider = json.loads(settings.read_text())["provider"]
        provider["scripted"]["models"]["scripted"]["limit"] = {"context": 100_000, "output": 1000}
        permission = {"bash": {"*": "allow", "rm *": "deny"}, "doom_loop": "allow"}
        amend(
            settings,
            provider=provider,
            permission=permission,
            mcp={"shop": {"type": "local", "command": SHOP}},
        )
        printed = sandbox.run(*command).stdout
    keep("opencode-run.jsonl", printed, sandbox)
    parent, child = dict.fromkeys(re.findall(r"ses_\w+", printed))
    for name, session in (("opencode/session.json", parent), ("opencode/subagent.json", child)):
        keep(name, programs.opencode_export(sandbox, session).read_text(), sandbox)


def browser_use(sandbox, python):
    sandbox.environment |= {"ANONYMIZED_TELEMETRY": "false", "BROWSER_USE_VERSION_CHECK": "false"}
    sandbox.run(python, HERE / "browsing_agent.py")
    keep("browser-use.json", (sandbox.work / "history.json").read_text(), sandbox)


if __name__ == "__main__":
    isolate()
    recorders = {"codex": codex, "gemini-cli": gemini_cli, "opencode": opencode, "browser-use": browser_use}
    for program, *arguments in (argument.split("=", 1) for argument in sys.argv[1:]):
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            recorders[program](programs.Sandbox(folder), *arguments)
