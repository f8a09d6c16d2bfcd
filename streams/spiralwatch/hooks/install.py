"""Adds our hooks to an agent's settings, examines them, and takes them out again."""

import ipaddress
import json
import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from spiralwatch.hooks import plug_in
from spiralwatch.hooks.agents import CodingAgent, Json
from spiralwatch.hooks.obstacles import Hook, Problem, obstacles
from spiralwatch.hooks.settings_file import SettingsError, SettingsFile, read_text
from spiralwatch.hooks.wire import REVISION, REVISION_HEADER, hook_path


@dataclass
class Installation:
    """A file that holds our hooks."""

    path: Path
    project: bool
    server: str | None = None
    """None if the hooks go by `SPIRALWATCH_URL`, or the file cannot be read."""
    is_outdated: bool = False
    problems: list[Problem] = field(default_factory=list)
    """What is wrong, and its cure."""


def show(agent: CodingAgent, server: str | None, *, command: bool = False) -> str:
    """What `install` would add."""
    if agent.takes_plug_in:
        return plug_in.source(server)
    return json.dumps({"hooks": _wanted_hooks(agent, server, command)}, indent=2) + "\n"


def install(agent: CodingAgent, path: Path, server: str | None, *, command: bool = False) -> bool:
    """Returns whether the file changed. `command` chooses command hooks where there are HTTP hooks too."""
    if agent.takes_plug_in:
        return plug_in.write(path, server)
    return _set_ours(agent, path, _wanted_hooks(agent, server, command))


def uninstall(agent: CodingAgent, path: Path) -> bool:
    """Returns whether the file changed."""
    return plug_in.remove(path) if agent.takes_plug_in else _set_ours(agent, path, {})


def examine(agent: CodingAgent) -> list[Installation]:
    """Our hooks in the user's settings and in the current folder's. It changes nothing."""
    user, project = agent.settings_path(project=False), agent.settings_path(project=True)
    places = [Installation(user, project=False)]
    if os.path.realpath(project) != os.path.realpath(user):
        places.append(Installation(project, project=True))
    found = [place for place in places if _examine(agent, place)]
    if len(found) > 1:
        cure = f"run `spiralwatch hook uninstall {agent.name} --project`"
        found[1].problems.append((f"the hooks are installed twice, also in {user}", cure))
    return found


def is_private(server: str) -> bool | None:
    """Whether Claude Code refuses HTTP hooks to it. None for a name, which may stand for any address."""
    host = urlsplit(server).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False if host == "localhost" else None
    return not (address.is_loopback or address.is_global)


def _examine(agent: CodingAgent, place: Installation) -> bool:
    """Returns whether the file holds our hooks, or may."""
    try:
        text = read_text(place.path)
        if agent.takes_plug_in:
            return _examine_plug_in(agent, place, text)
        if "spiralwatch" not in text.lower() and hook_path(agent.name) not in text:
            return False
        settings = SettingsFile(place.path, skip_comments=agent.allows_comments).settings
    except SettingsError as error:
        place.problems.append((f"the file cannot be used: {error.problem}", "mend the file"))
        return True
    if hooks := _our_hooks(agent, settings):
        _examine_hooks(agent, place, hooks)
    return bool(hooks)


def _examine_plug_in(agent: CodingAgent, place: Installation, text: str) -> bool:
    if not plug_in.is_ours(text):
        return False
    place.server = plug_in.server_of(text)
    place.is_outdated = not plug_in.is_current(text)
    if place.is_outdated:
        place.problems.append(("the plug-in is out of date", _install_again(agent, place)))
    return True


def _examine_hooks(agent: CodingAgent, place: Installation, hooks: list[Hook]) -> None:
    handlers, events = [hook.handler for hook in hooks], [hook.event for hook in hooks]
    over_http = [handler for handler in handlers if "command" not in handler]
    place.server = agent.server_of(handlers[0])
    again = _install_again(agent, place, command=not over_http)
    place.is_outdated = not set(agent.events) <= set(events) or not all(map(_is_marked, over_http))
    if place.is_outdated:
        place.problems.append(("the hooks are out of date, so they may miss calls or fail to stop", again))
    if len(set(events)) < len(events):
        place.problems.append(("the hooks are installed twice in this file", again))
    programs = {_program(str(handler["command"])) for handler in handlers if "command" in handler}
    for program in sorted(program for program in programs if program and not shutil.which(program)):
        place.problems.append((f"the hooks run {program}, which is gone", again))
    with suppress(ValueError):  # not an address at all, which whoever calls it will find
        if over_http and is_private(place.server or ""):
            cure = _install_again(agent, place, command=True)
            place.problems.append(("Claude Code refuses HTTP hooks to a private address", cure))
    place.problems += obstacles(agent, place.path, hooks, project=place.project)


def _our_hooks(agent: CodingAgent, settings: Json) -> list[Hook]:
    events = settings.get("hooks")
    return [
        Hook(event, (group_number, number), group.get("matcher"), handler)
        for event, groups in (events.items() if isinstance(events, dict) else ())
        if isinstance(groups, list)
        for group_number, group in enumerate(groups)
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for number, handler in enumerate(group["hooks"])
        if agent.is_ours(handler)
    ]


def _is_marked(handler: Json) -> bool:
    return isinstance(headers := handler.get("headers"), dict) and headers.get(REVISION_HEADER) == REVISION


def _program(command: str) -> str:
    """Empty if it takes a shell to tell."""
    try:
        program = shlex.split(command, posix=os.name != "nt")[0].strip('"')
    except ValueError:
        return ""
    return program if Path(program).is_absolute() else ""


def _install_again(agent: CodingAgent, place: Installation, *, command: bool = False) -> str:
    words = ["spiralwatch", "hook", "install", agent.name]
    words += ["--project"] if place.project else []
    words += ["--command"] if command and agent.has_http_hooks else []
    words += ["--url", place.server] if place.server else []
    return f"run `{shlex.join(words)}`"


def _wanted_hooks(agent: CodingAgent, server: str | None, command: bool) -> Json:
    return {event: [{"hooks": [agent.handler(server, command=command)]}] for event in agent.events}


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
