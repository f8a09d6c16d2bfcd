"""The detectors' own text, for a terminal."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spiralwatch.detectors.base import Detector, gist
from spiralwatch.model.thresholds import Profile, Section

Families = Mapping[str, Sequence[Detector[Any, Any]]]


def setting_value(thresholds: Section, name: str) -> str:
    """As a policy file spells it."""
    return _spelled(name, getattr(thresholds, name))


def setting_meaning(name: str, model: type[Section] = Profile) -> str:
    return " ".join((model.model_fields[name].description or "").split())


def pattern_list(families: Families, profile: Profile) -> Iterator[RenderableType]:
    for family, detectors in families.items():
        yield Text(family, "bold")
        yield _columns(
            (detector.pattern + (" (off)" if detector.pattern in profile.disabled else ""), gist(detector))
            for detector in detectors
        )
    yield "`spiralwatch explain PATTERN` gives an example, the thresholds and the known false alarms."


def pattern_in_full(
    detector: Detector[Any, Any], thresholds: Section, profile: Profile, profile_name: str
) -> Iterator[RenderableType]:
    """`thresholds` is what the detector's check is given: the profile, or a plug-in's own."""
    off = f" (switched off in the profile {profile_name})" if detector.pattern in profile.disabled else ""
    model = type(thresholds)
    names = detector.thresholds if isinstance(detector.thresholds, tuple) else model.model_fields
    settings = [(_setting(thresholds, name), setting_meaning(name, model)) for name in names]
    yield Text(detector.pattern + off, "bold")
    yield _indented(detector.finds)
    yield Text("Example", "bold")
    yield _indented(detector.example)
    yield Text(f"Thresholds in the profile {profile_name}", "bold")
    yield _columns(settings) if settings else _indented("None.")
    yield Text("Known false alarms", "bold")
    yield _indented(detector.false_alarms)


def _setting(thresholds: Section, name: str) -> str:
    field, value = type(thresholds).model_fields[name], setting_value(thresholds, name)
    default = value if field.is_required() else _spelled(name, field.get_default(call_default_factory=True))
    return f"{name} = {value}" + ("" if value == default else f" (default: {default})")


def _spelled(name: str, value: Any) -> str:
    if name == "stagnation_weights":  # too many to list here
        return "shipped" if value == Profile().stagnation_weights else "your own"
    return "not set" if value is None else json.dumps(value, default=to_jsonable_python)


def _columns(rows: Iterable[tuple[str, str]]) -> Padding:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return _indented(grid)


def _indented(content: RenderableType) -> Padding:
    return Padding(content, (0, 0, 1, 2), expand=False)
