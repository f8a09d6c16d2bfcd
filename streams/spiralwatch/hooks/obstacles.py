"""What keeps an agent from running hooks that are installed. The agents themselves mostly say nothing."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spiralwatch.hooks.agents import CodingAgent, Json
from spiralwatch.hooks.settings_file import SettingsError, SettingsFile, read_text

Problem = tuple[str, str]
"""What is wrong, and its cure."""

_CODEX_TIMEOUT_SECONDS = 600


class Hook(NamedTuple):
    event: str
    place: tuple[int, int]
    """Which of the event's groups, and which of that group's handlers."""
    matcher: object
    handler: Json


def obstacles(agent: CodingAgent, path: Path, hooks: list[Hook], *, project: bool) -> list[Problem]:
    """For `hooks`, which are in the file at `path`, and an agent started in the current folder."""
    match agent.name:
        case "claude-code":
            return list(_in_claude_code(agent, hooks))
        case "codex":
            return list(_in_codex(agent, path, hooks, project))
    return list(_in_gemini(agent, hooks))


def _in_claude_code(agent: CodingAgent, hooks: list[Hook]) -> Iterator[Problem]:
    local = agent.settings_path(project=True).with_name("settings.local.json")
    files = _settings(agent, local)
    if (path := _decided_in(files, True, "disableAllHooks")) is not None:
        yield f"disableAllHooks in {path} switches every hook off", "remove that setting"
    lists = [listed for file in files.values() if isinstance(listed := file.get("allowedHttpHookUrls"), list)]
    allowed = [re.escape(str(pattern)).replace(r"\*", ".*") for listed in lists for pattern in listed]
    url = str(hooks[0].handler.get("url", ""))
    if url and lists and not any(re.fullmatch(pattern, url) for pattern in allowed):
        yield "allowedHttpHookUrls does not allow the server", f"add {url} to that setting"


def _in_codex(agent: CodingAgent, path: Path, hooks: list[Hook], project: bool) -> Iterator[Problem]:
    config_path = agent.settings_path(project=False).with_name("config.toml")
    try:
        config = tomllib.loads(read_text(config_path))
    except (ValueError, RecursionError) as error:
        cause = error.problem if isinstance(error, SettingsError) else error
        yield f"{config_path}, where Codex keeps its trust, cannot be used: {cause}", "mend that file"
        return
    for switch in ("hooks", "codex_hooks"):
        if _at(config, "features", switch) is False:
            yield f"features.{switch} in {config_path} switches every hook off", "remove that setting"
    levels = (_at(config, "projects", str(folder), "trust_level") for folder in _up_to_repository())
    if project and next(filter(None, levels), None) != "trusted":
        yield "Codex does not trust this project, so it skips its hooks", "start `codex` here, and trust it"
    states = [(hook, _codex_state(config, path, hook)) for hook in hooks]
    if off := [hook.event for hook, state in states if _at(state, "enabled") is False]:
        yield (
            f"these hooks are switched off: {', '.join(off)}",
            "start `codex`, and switch them on with /hooks",
        )
    if new := [hook.event for hook, state in states if _at(state, "trusted_hash") != _codex_hash(hook)]:
        yield (
            f"Codex skips these hooks until they are trusted: {', '.join(new)}",
            "start `codex` and trust them with /hooks, or pass it --dangerously-bypass-hook-trust",
        )


def _up_to_repository() -> list[Path]:
    here = Path.cwd()
    return [here, *[folder for folder in here.parents if (folder / ".git").exists()][:1]]


def _codex_state(config: Json, path: Path, hook: Hook) -> object:
    ending = ":".join(map(str, (_snake_case(hook.event), *hook.place)))
    spellings = (path, Path(os.path.realpath(path.parent), path.name))
    return next(filter(None, (_at(config, "hooks", "state", f"{file}:{ending}") for file in spellings)), None)


def _codex_hash(hook: Hook) -> str:
    """Codex trusts a digest of the hook with its defaults filled in, so any change takes the trust away."""
    handler = {"async": False, "timeout": _CODEX_TIMEOUT_SECONDS} | hook.handler
    identity: Json = {"event_name": _snake_case(hook.event), "hooks": [handler]}
    identity |= {} if hook.matcher is None else {"matcher": hook.matcher}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _snake_case(name: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", name).lower()


def _in_gemini(agent: CodingAgent, hooks: list[Hook]) -> Iterator[Problem]:
    files = _settings(agent)
    if (path := _decided_in(files, False, "hooksConfig", "enabled")) is not None:
        yield f"hooksConfig.enabled in {path} switches every hook off", "remove that setting"
    names = [hook.handler.get("name") or hook.handler.get("command") for hook in hooks]
    for path, settings in files.items():
        disabled = _at(settings, "hooksConfig", "disabled")
        if isinstance(disabled, list) and any(name in disabled for name in names):
            yield f"hooksConfig.disabled in {path} switches the hooks off", "take them off that list"
    if not _gemini_trusts_folder(agent):
        yield (
            "Gemini CLI does not trust this folder, so it runs no hooks here",
            "start `gemini` here and trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true",
        )


def _gemini_trusts_folder(agent: CodingAgent) -> bool:
    if (said := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return said == "true"
    user = agent.settings_path(project=False)
    if _at(_readable(agent, user), "security", "folderTrust", "enabled") is False:
        return True
    file = Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user.with_name("trustedFolders.json"))
    rules = _readable(agent, file)
    for folder in sorted(rules, key=len, reverse=True):  # the longest rule that applies decides
        covered = str(Path(folder).parent) if rules[folder] == "TRUST_PARENT" else folder
        if "\0" not in covered and Path.cwd().is_relative_to(os.path.realpath(covered)):
            return rules[folder] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _settings(agent: CodingAgent, *more: Path) -> dict[Path, Json]:
    """Each file overrides those before it."""
    paths = (agent.settings_path(project=False), agent.settings_path(project=True), *more)
    return {path: _readable(agent, path) for path in paths}


def _readable(agent: CodingAgent, path: Path) -> Json:
    try:
        return SettingsFile(path, skip_comments=agent.allows_comments).settings
    except SettingsError:
        return {}


def _decided_in(files: dict[Path, Json], value: bool, *keys: str) -> Path | None:
    """The file that has the last word on a setting, if it gives this value."""
    said = [(path, given) for path, settings in files.items() if (given := _at(settings, *keys)) is not None]
    return said[-1][0] if said and said[-1][1] is value else None


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
