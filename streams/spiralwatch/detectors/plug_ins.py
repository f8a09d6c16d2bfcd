"""Finds the detectors that a policy switches on among the installed packages, and checks their thresholds.

Nothing is looked for, and nothing imported, until a policy names it.
"""

import dataclasses
import inspect
import logging
import re
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from pydantic import ValidationError

from spiralwatch.detectors.base import Detector
from spiralwatch.model.events import Iteration, Message, ToolAction
from spiralwatch.model.policy import Policy, reason_for
from spiralwatch.model.signals import DROPPED_UNANSWERED
from spiralwatch.model.thresholds import BUILT_IN_PATTERNS, PLUG_IN_NAME, Thresholds

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_log = logging.getLogger("spiralwatch")

GROUP = "spiralwatch.detectors"
# With the bounds on each one's state and findings, these bound what plug-ins add to a session.
MOST_PLUG_INS = 16
MOST_WITH_STATE = 8


class PlugInError(ValueError):
    """One line that names the policy's key and what is wrong with it."""


class PlugIn(NamedTuple):
    detector: Detector[Any, Any]
    thresholds: dict[str, Thresholds]  # by the name of the profile


def installed() -> "EntryPoints":
    from importlib.metadata import entry_points  # slow to import, and most policies never need it

    return entry_points(group=GROUP)


def plug_ins_of(policy: Policy) -> list[PlugIn]:
    """By name, since policies with one digest must give their findings in one order."""
    if len(policy.detectors) > MOST_PLUG_INS:
        raise PlugInError(f"detectors: at most {MOST_PLUG_INS} can be switched on")
    plug_ins = []
    for name, table in sorted(policy.detectors.items()):
        detector = _load(name)
        _thresholds(detector, table, "")  # first, so that a fault in this table is not laid on a profile
        by_profile = {
            title: _thresholds(detector, table | profile.detectors.get(name, {}), f"profiles.{title}.")
            for title, profile in policy.profiles.items()
        }
        plug_ins.append(PlugIn(detector, by_profile))
    if sum(plug_in.detector.state is not None for plug_in in plug_ins) > MOST_WITH_STATE:
        raise PlugInError(f"detectors: at most {MOST_WITH_STATE} that keep state can be switched on")
    return plug_ins


def with_defaults(policy: Policy) -> Policy:
    """The policy with every plug-in's thresholds spelled out, so that its digest covers them."""
    if not policy.detectors:
        return policy
    fields = policy.model_dump()
    for detector, by_profile in plug_ins_of(policy):
        name = detector.pattern
        fields["detectors"][name] = _as_table(_thresholds(detector, policy.detectors[name], ""))
        for title, profile in policy.profiles.items():
            if given := profile.detectors.get(name):
                table = _as_table(by_profile[title])
                fields["profiles"][title]["detectors"][name] = {key: table.get(key) for key in given}
    return Policy.model_validate(fields)


def _as_table(thresholds: Thresholds) -> dict[str, Any]:
    table = thresholds.model_dump(mode="json")
    for key, field in type(thresholds).model_fields.items():
        if isinstance(getattr(thresholds, key), set | frozenset):  # whose order differs between processes
            table[key].sort(key=repr)
        elif table[key] is None and field.default is None:  # TOML has no null
            del table[key]
    return table


def _thresholds(detector: Detector[Any, Any], table: dict[str, Any], under: str) -> Thresholds:
    place = f"{under}detectors.{detector.pattern}"
    model: type[Thresholds] = detector.thresholds if isinstance(detector.thresholds, type) else Thresholds
    if unknown := [key for key in table if key not in model.model_fields]:
        close = get_close_matches(unknown[0].lower(), model.model_fields, n=1, cutoff=0.7)
        known = f"use {', '.join(model.model_fields)}" if model.model_fields else "it has no thresholds"
        raise PlugInError(
            f"unknown key {place}.{unknown[0]}; {f'did you mean {close[0]}?' if close else known}"
        )
    try:
        thresholds = model.model_validate(table)
        _as_table(thresholds)
    except ValidationError as error:
        fault = error.errors()[0]
        raise PlugInError(f"{'.'.join(map(str, (place, *fault['loc'])))}: {reason_for(fault)}") from None
    except Exception as error:
        raise PlugInError(f"{place}: checking its thresholds raised {error!r:.200}") from error
    return thresholds


@cache
def _load(name: str) -> Detector[Any, Any]:
    place = f"detectors.{name}"
    if name in (*BUILT_IN_PATTERNS, DROPPED_UNANSWERED):
        raise PlugInError(
            f"{place}: that name is built in, so no plug-in may have it; a profile sets its thresholds"
        )
    available = installed()
    entries = list(available.select(name=name))
    if not entries:
        cure = f"install its package here, with an entry point in the group {GROUP}"
        others = f"use {', '.join(sorted(available.names))}, or " if available else ""
        raise PlugInError(f"{place}: no such detector is installed; {others}{cure}")
    if len(sources := sorted({entry.value for entry in entries})) > 1:
        raise PlugInError(f"{place}: both {' and '.join(sources)} have this name; uninstall one")
    try:
        detector = entries[0].load()
    except (Exception, SystemExit) as error:
        raise PlugInError(f"{place}: importing {sources[0]} raised {error!r:.200}") from error
    if not isinstance(detector, Detector):
        raise PlugInError(f"{place}: {sources[0]} is a {type(detector).__name__}, not a spiralwatch.Detector")
    if flaw := _flaw(detector, name):
        raise PlugInError(f"{place}: {sources[0]} {flaw}")
    if attribute := _unannotated(detector.state):
        _log.warning("%s: `%s` in its state has no type, so it is never stored", place, attribute)
    return detector


def _flaw(detector: Detector[Any, Any], name: str) -> str | None:
    watches, model = detector.watches, detector.thresholds
    if detector.pattern != name:
        return f"has the pattern {detector.pattern!r}, which must be the name of its entry point"
    if not re.match(PLUG_IN_NAME, name):
        return "needs a name of up to 64 capitals, digits and underscores, such as MY_PATTERN"
    if not all(isinstance(text, str) for text in (detector.finds, detector.example, detector.false_alarms)):
        return "needs text in `finds`, `example` and `false_alarms`"
    if not _takes_two_arguments(detector.check):
        return "needs a function as its `check`, which takes the observation and the thresholds"
    if not (
        watches
        and isinstance(watches, tuple)
        and all(kind in (ToolAction, Message, Iteration) for kind in watches)
    ):
        return "needs `watches`, a tuple of ToolAction, Message or Iteration"
    if model != () and not (isinstance(model, type) and issubclass(model, Thresholds)):
        return "needs a subclass of spiralwatch.Thresholds as its `thresholds`"
    if detector.state is not None:
        try:
            msgspec.msgpack.decode(msgspec.msgpack.encode(detector.state()), type=detector.state)
        except Exception as error:
            return f"needs a `state` that can be stored, with a default for each field: {error!r:.200}"
    return None


def _takes_two_arguments(check: Any) -> bool:
    try:
        inspect.signature(check, follow_wrapped=False).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # compiled, with no signature to read
        pass
    return True


def _unannotated(state: Any) -> str:
    """An attribute that was meant as a field. Beside real fields, it may well be a constant."""
    if not dataclasses.is_dataclass(state) or dataclasses.fields(state):
        return ""
    plain = (name for name, value in vars(state).items() if not hasattr(value, "__get__"))
    return next((name for name in plain if name.islower() and not name.startswith("_")), "")
