"""Which keys differ between two policies, whichever way their files were written."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from spiralwatch.model.policy import AgentPolicy, Policy, ToolHints

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_DEFAULT = ("profiles", "default")

_Path = tuple[str, ...]


class KeyChange(NamedTuple):
    """A value is None where its key is not set."""

    key: str
    before: Any
    after: Any


def changes_between(before: Policy, after: Policy) -> list[KeyChange]:
    """A change to the default profile is given once, and not again for each profile that inherits it."""
    old, new = _values(before, after), _values(after, before)
    changed = {
        path: (old.get(path), new.get(path)) for path in sorted(old | new) if old.get(path) != new.get(path)
    }
    return [
        KeyChange(".".join(map(_spelled, path)), *values)
        for path, values in changed.items()
        if path[0] != "profiles" or path[:2] == _DEFAULT or changed.get((*_DEFAULT, *path[2:])) != values
    ]


def _values(policy: Policy, other: Policy) -> dict[_Path, Any]:
    """A table that only the other policy has stands here as what holds without it."""
    tables = policy.model_dump(mode="json", by_alias=True)
    for name, entries, without in (
        ("profiles", other.profiles, tables["profiles"]["default"]),
        ("agents", other.agents, AgentPolicy().model_dump(mode="json", by_alias=True)),
        ("tools", other.tools, ToolHints().model_dump(mode="json", by_alias=True)),
    ):
        tables[name] = dict.fromkeys(entries, without) | tables[name]
    return dict(_leaves(tables, ()))


def _leaves(table: dict[str, Any], path: _Path) -> Iterator[tuple[_Path, Any]]:
    for key, value in table.items():
        # A plug-in is switched on by its table, even an empty one.
        if isinstance(value, dict) and (value or path != ("detectors",)):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _spelled(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else orjson.dumps(key).decode()
