"""Reads a policy from a TOML file, and writes one back."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from spiralwatch.detectors.plug_ins import PlugInError, with_defaults
from spiralwatch.formats.source import SourceError
from spiralwatch.formats.spellings import snake_case
from spiralwatch.formats.toml_file import read_toml
from spiralwatch.model.live_policy import LivePolicy, Settings
from spiralwatch.model.policy import Policy, reason_for
from spiralwatch.model.weights import Weights

_ANY_NAME = "NAME"


class PolicyError(Exception):
    """One line that names the file, the key and what is wrong with it."""


def load_policy(path: str | Path) -> Policy:
    return load_settings(path)[1]


def load_settings(path: str | Path) -> tuple[Settings, Policy]:
    """What the file says, with any weights that it names read in, and the policy that this makes."""
    try:
        settings = _read_weights(_respell_modes(read_toml(path)), Path(path).parent)
        return settings, policy_from(settings)
    except (SourceError, PolicyError) as error:
        raise PolicyError(f"{path}: {error}") from None


def policy_from(settings: Settings) -> Policy:
    """It opens no file, so the settings may come from elsewhere."""
    try:
        return with_defaults(Policy.model_validate(settings))
    except ValidationError as error:
        faults = error.errors()
        # A fault in the default profile shows again in each profile that inherits it.
        others = len({fault["loc"][:1] + fault["loc"][2:] for fault in faults}) - 1
        more = f" (and {others} more to fix)" if others else ""
        raise PolicyError(f"{_explain(faults[0])}{more}") from None
    except PlugInError as error:
        raise PolicyError(str(error)) from None


def why_unusable(live: LivePolicy) -> str | None:
    """It was checked where it was applied, but that may have had another release or other plug-ins."""
    try:
        if live.settings is not None:
            policy_from(live.settings)
    except PolicyError as error:
        return f"revision {live.revision} cannot be used here: {error}"
    return None


def usable_part(live: LivePolicy, before: LivePolicy) -> tuple[LivePolicy, str | None]:
    """All of it; or else its mutes on the policy `before`, and why."""
    problem = why_unusable(live)
    return (before.model_copy(update={"mutes": live.mutes}) if problem else live), problem


def dump_policy(policy: Policy) -> str:
    """TOML that loads as the same policy. TOML has no null, so what is unset is left out."""
    return tomli_w.dumps(policy.model_dump(mode="json", by_alias=True, exclude_none=True))


def _respell_modes(settings: dict[str, Any]) -> dict[str, Any]:
    """A mode may be typed as freely as an event's keywords. Names that the user picks stay exact."""
    agents = settings.get("agents")
    for table in (settings, *(agents.values() if isinstance(agents, dict) else ())):
        if isinstance(table, dict) and isinstance(table.get("mode"), str):
            table["mode"] = snake_case(table["mode"])
    return settings


def _read_weights(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Weights that are named by a file take its place, so that the policy and its digest hold them."""
    profiles = settings.get("profiles")
    for name, profile in profiles.items() if isinstance(profiles, dict) else ():
        if isinstance(profile, dict) and isinstance(file := profile.get("stagnation_weights"), str):
            try:
                profile["stagnation_weights"] = _load_weights(folder.absolute() / Path(file).expanduser())
            except (SourceError, PolicyError, ValueError, RuntimeError) as error:
                raise PolicyError(f"profiles.{name}.stagnation_weights: {file}: {error}") from None
    return settings


def _load_weights(path: Path) -> dict[str, float]:
    table = read_toml(path)
    # Without --output, `spiralwatch fit` prints the weights under a heading, which may be saved with them.
    for key in ("profiles", "default", "stagnation_weights"):
        if table.keys() == {key} and isinstance(table[key], dict):
            table = table[key]
    if not table:
        raise PolicyError("holds no weight; `spiralwatch fit --output` writes them")
    try:
        return TypeAdapter(Weights).validate_python(table, strict=True)
    except ValidationError as error:
        raise PolicyError(_explain(error.errors()[0])) from None


def _explain(error: ErrorDetails) -> str:
    location = [part for part in error["loc"] if part != "[key]"]
    key = ".".join(map(str, location))
    if error["type"] == "extra_forbidden":
        return f"unknown key {key}; {_suggest_key(location)}"
    return f"{key}: {reason_for(error)}" if key else reason_for(error)


def _suggest_key(location: Sequence[str | int]) -> str:
    *table, name = map(str, location)
    known = list(_known_keys(Policy, ()))
    siblings = [path[-1] for path in known if _is_under(path, table)]
    if close := difflib.get_close_matches(snake_case(name), siblings, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    if close := difflib.get_close_matches(snake_case(name), {path[-1] for path in known}, n=1, cutoff=0.8):
        home = min((path for path in known if path[-1] == close[0]), key=len)
        place = f"under [{'.'.join(home[:-1])}]" if home[:-1] else "at the top, before any table"
        return f"did you mean {close[0]}, {place}?"
    return "`spiralwatch policy show` lists the keys" if len(siblings) > 8 else f"use {', '.join(siblings)}"


def _is_under(path: tuple[str, ...], table: list[str]) -> bool:
    return len(path) == len(table) + 1 and all(
        wanted in (given, _ANY_NAME) for wanted, given in zip(path, table, strict=False)
    )


def _known_keys(annotation: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The path of every key that the model takes. NAME stands where the user picks the name."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = (*path, field.alias or name)
            yield key
            yield from _known_keys(field.annotation, key)
    else:
        is_collection = hasattr(getattr(annotation, "__origin__", None), "__len__")
        for inner in get_args(annotation):
            yield from _known_keys(inner, (*path, _ANY_NAME) if is_collection else path)
