"""Adds our hooks to an agent's settings, and takes them out again."""

from pathlib import Path
from typing import Any

from spiralwatch.hooks.agents import CodingAgent, Json
from spiralwatch.hooks.settings_file import SettingsError, SettingsFile


def wanted_hooks(agent: CodingAgent, server: str | None) -> Json:
    return {event: [{"hooks": [agent.handler(server)]}] for event in agent.events}


def install(agent: CodingAgent, path: Path, server: str | None) -> bool:
    """Returns whether the file changed."""
    return _set_ours(agent, path, wanted_hooks(agent, server))


def uninstall(agent: CodingAgent, path: Path) -> bool:
    """Returns whether the file changed."""
    return _set_ours(agent, path, {})


def _set_ours(agent: CodingAgent, path: Path, wanted: Json) -> bool:
    file = SettingsFile(path)
    before = file.settings.get("hooks")
    before = {} if before is None else before
    if not isinstance(before, dict):
        raise SettingsError(path, '"hooks" is not an object')
    hooks = dict(before)
    for event in dict.fromkeys([*before, *wanted]):
        groups = before.get(event, [])
        if isinstance(groups, list):
            merged = _merge(agent, groups, wanted.get(event, []))
            hooks[event] = merged
            if groups and not merged:
                del hooks[event]
        elif event in wanted:
            raise SettingsError(path, f'"hooks.{event}" is not a list')
    if hooks == before:
        return False
    file.settings["hooks"] = hooks
    if not hooks:
        del file.settings["hooks"]
    file.save()
    return True


def _merge(agent: CodingAgent, groups: list[Any], wanted: list[Json]) -> list[Any]:
    """A group of ours that is already right keeps its place."""
    merged, missing = [], list(wanted)
    for group in groups:
        handlers = group.get("hooks") if isinstance(group, dict) else None
        if group in missing:
            missing.remove(group)
            merged.append(group)
        elif not isinstance(handlers, list) or not any(map(agent.is_ours, handlers)):
            merged.append(group)
        elif theirs := [handler for handler in handlers if not agent.is_ours(handler)]:
            merged.append(group | {"hooks": theirs})
    return merged + missing
