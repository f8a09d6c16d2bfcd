"""How each coding agent spells a call and its outcome.

Hooks, transcripts, telemetry and model requests each show the same call differently. They all come through
here, and leave in the spelling of the agent's hooks, so that a run gives the same alerts however it is seen.
"""

import re
import shlex
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from spiralwatch.formats.transcripts.values import fields_of, keyword_of, unpacked


class Call(NamedTuple):
    tool: str
    args: Any


class Outcome(NamedTuple):
    result: Any
    success: bool | None
    """None if the agent does not say."""


_CODEX_SHELLS = ("exec_command", "shell_command", "shell", "local_shell", "container.exec")
_CODEX_HEADER = re.compile(
    r"(?>(?:Chunk ID|Wall time|Exit code|Process|Original token|Total output)\b.*+\n)++Output:\n?"
)
_CODEX_REFUSALS = (
    "exec_command failed:",
    "apply_patch verification failed:",
    "failed to parse function arguments:",
    "unsupported call:",
    "unsupported custom tool call:",
    "Command blocked by PreToolUse hook:",
    "Tool call blocked by PreToolUse hook:",
)
_CODEX_EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")
_PATCH_IN_SHELL = re.compile(
    r"\s*apply_patch\s*<<\S+\n(\*\*\* Begin Patch\n.*\*\*\* End Patch)\s+\w+\s*", re.S
)
_SHELL_PROGRAMS = ("bash", "sh", "zsh", "dash", "fish", "pwsh", "powershell", "cmd")
_LONGEST_TO_SPLIT = 100_000  # shlex takes time in the square of a word's length.
_SCRIPT_FLAGS = ("-c", "-lc", "-Command", "/c")

GEMINI_SHELL = "run_shell_command"
_GEMINI_WRAPPER = re.compile(r"<untrusted_context[^>]*+>\n(.*)\n</untrusted_context>", re.DOTALL)
_GEMINI_HOOK_CONTEXT = re.compile(r"(?:\n\n)?<hook_context>[^<]*+</hook_context>")
_GEMINI_PROCESS_IDS = re.compile(r"\n(?:Process Group PGID|Background PIDs): [^\n]*+")
_GEMINI_EXIT_CODE = re.compile(r"^Exit Code: (-?\d++)$", re.MULTILINE)


def codex_call(tool: str, args: object, namespace: str = "") -> Call:
    """From what the model asked for. Every shell tool becomes `Bash`, with only its `command`."""
    args = unpacked(args)
    if namespace.startswith("mcp__"):
        return Call(f"{namespace.removesuffix('__')}__{tool}", args)
    given = fields_of(args)
    if tool == "apply_patch" and isinstance(patch := given.get("input", args), str):
        return Call(tool, {"command": patch})
    command = given.get("cmd", given.get("command")) if tool in _CODEX_SHELLS else None
    if isinstance(command, list):
        command = _script_in([str(word) for word in command])
    return _codex_shell_call(command) if isinstance(command, str) else Call(tool, args)


def codex_command(line: str) -> Call:
    """From the command line that Codex ran, such as `/bin/bash -lc 'make test'`."""
    if len(line) <= _LONGEST_TO_SPLIT:
        with suppress(ValueError):
            line = _script_in(shlex.split(line))
    return _codex_shell_call(line)


def _codex_shell_call(command: str) -> Call:
    if patch := _PATCH_IN_SHELL.fullmatch(command):  # Codex applies these itself.
        return Call("apply_patch", {"command": patch[1]})
    return Call("Bash", {"command": command})


def _script_in(words: list[str]) -> str:
    is_shell = len(words) > 2 and PureWindowsPath(words[0]).stem in _SHELL_PROGRAMS
    return words[-1] if is_shell and words[-2] in _SCRIPT_FLAGS else shlex.join(words)


def codex_outcome(output: object) -> Outcome:
    """From what the model was told, without the timings that differ in every run."""
    wrapper = fields_of(unpacked(output))
    if "output" in wrapper and "exit_code" in fields_of(wrapper.get("metadata")):
        return Outcome(wrapper["output"], wrapper["metadata"]["exit_code"] == 0)
    if not isinstance(output, str):
        return Outcome(output, None)
    if not (header := _CODEX_HEADER.match(output)):
        return Outcome(output, False if output.startswith(_CODEX_REFUSALS) else None)
    code = _CODEX_EXIT_CODE.search(header[0])
    if not code and (inner := _CODEX_HEADER.match(output, header.end())):  # A patch, sent through the shell.
        header, code = inner, _CODEX_EXIT_CODE.search(inner[0])
    return Outcome(output[header.end() :], int(code[1]) == 0 if code else None)


def gemini_outcome(tool: object, output: object, error: object = None) -> Outcome:
    """From a hook's `llmContent` and `error`, or a function response's `output` and `error`."""
    if error:
        result = output or error
        return Outcome(without_hook_context(result) if isinstance(result, str) else result, False)
    if not isinstance(output, str):
        return Outcome(output, True)
    output = without_hook_context(output).rstrip("\n")
    if wrapped := _GEMINI_WRAPPER.fullmatch(output):
        output = wrapped[1]
    if tool != GEMINI_SHELL:
        return Outcome(output, True)
    # A command that fails is no `error`, and each result ends with new process ids.
    exit_codes = _GEMINI_EXIT_CODE.findall(output)
    return Outcome(_GEMINI_PROCESS_IDS.sub("", output), not exit_codes or exit_codes[-1] == "0")


def with_hook_context(result: str, context: str) -> str:
    """As Gemini CLI adds what a hook says, such as our own warning, to a result."""
    escaped = context.replace("<", "&lt;").replace(">", "&gt;")
    return f"{result}\n\n<hook_context>{escaped}</hook_context>"


def without_hook_context(result: str) -> str:
    return _GEMINI_HOOK_CONTEXT.sub("", result)


def opencode_outcome(tool: object, state: object) -> Outcome:
    """From the `state` of a tool part that has ended."""
    state = fields_of(state)
    if keyword_of(state.get("status")) == "error":
        return Outcome(state.get("error"), False)
    # A command that fails is `completed`, and so is a call to a tool that does not exist.
    exit_code = fields_of(state.get("metadata")).get("exit", 0)
    return Outcome(state.get("output"), exit_code in (0, "0") and tool != "invalid")


def any_call(tool: str, args: object, namespace: str = "") -> Call:
    """For a source that does not say which agent it is. Only spellings that are one agent's own change."""
    is_codex = tool == "apply_patch" or (tool == "exec_command" and "cmd" in fields_of(unpacked(args)))
    return codex_call(tool, args, namespace) if is_codex or namespace else Call(tool, unpacked(args))


def any_outcome(tool: str, output: object) -> Outcome:
    """Likewise. `tool` may be in either spelling."""
    if tool != GEMINI_SHELL:
        return codex_outcome(output)
    response = fields_of(unpacked(output))
    return gemini_outcome(tool, response.get("output", output), response.get("error"))
