"""Turns a guard's settings into an engine. Guards with equal settings share one."""

import difflib
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from spiralwatch.client.diagnostics import fault_log
from spiralwatch.core import Engine
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Mode
from spiralwatch.model.thresholds import Profile, overlaid

PolicySource = Policy | str | os.PathLike[str] | None

_DEFAULT = Policy()
_SETTINGS = (
    *("session_id", "agent", "labels", "profile", "group_id", "parent_session_id", "task_id"),
    *("mode", "policy", "follow_policy", "broker", "url", "token"),
)
_MOST_ENGINES = 128
_engines: dict[tuple[str, str | None, str], Engine] = {}


def engine_for(source: PolicySource, mode: Mode | None, thresholds: Mapping[str, Any]) -> Engine:
    policy = _policy_from(source)
    key = (policy.digest, mode, repr(thresholds))
    if (engine := _engines.get(key)) is None:
        if len(_engines) >= _MOST_ENGINES:
            _engines.clear()
        engine = _engines[key] = Engine(_overridden(policy, mode, thresholds), fault_log())
    return engine


def _policy_from(source: PolicySource) -> Policy:
    if source is None or isinstance(source, Policy):
        return source or _DEFAULT
    path = Path(source).absolute()
    status = path.stat() if path.exists() else None
    return _load(path, status and (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=16)
def _load(path: Path, _version: object) -> Policy:
    from spiralwatch.formats.policy_file import load_policy

    return load_policy(path)


def _overridden(policy: Policy, mode: Mode | None, thresholds: Mapping[str, Any]) -> Policy:
    """What is given to the guard wins over every profile and agent. Only a hold-out stands."""
    if mode is None and not thresholds:
        return policy
    for name in thresholds:
        _check_name(name)
    fields = policy.model_dump()
    fields["profiles"] = {name: {**profile, **thresholds} for name, profile in fields["profiles"].items()}
    if isinstance(plug_ins := thresholds.get("detectors"), dict):  # naming one also switches it on
        fields["detectors"] = overlaid(policy.detectors, plug_ins)
        for name, profile in policy.profiles.items():
            fields["profiles"][name]["detectors"] = overlaid(profile.detectors, plug_ins)
    if mode is not None:
        if mode not in get_args(Mode):
            raise ValueError(f"mode {mode!r} is not one of {', '.join(get_args(Mode))}")
        fields["mode"] = mode
        fields["agents"] = {name: {**agent, "mode": None} for name, agent in fields["agents"].items()}
    try:
        return Policy.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{part}: " for part in fault["loc"][2:3])
        raise ValueError(place + fault["msg"].removeprefix("Value error, ")) from None


def _check_name(name: str) -> None:
    if name not in Profile.model_fields:
        close = difflib.get_close_matches(name, [*Profile.model_fields, *_SETTINGS, "send_content"], n=1)
        hint = f"did you mean {close[0]}?" if close else "`spiralwatch policy show` lists the thresholds"
        raise TypeError(f"a guard has no setting or threshold {name!r}; {hint}")
