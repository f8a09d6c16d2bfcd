"""The detectors' own text, for a terminal."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spiralwatch.detectors.base import Detector
from spiralwatch.detectors.catalogue import FAMILIES
from spiralwatch.model.thresholds import Profile

_DEFAULTS = Profile()


def setting_value(profile: Profile, name: str) -> str:
    """As a policy file spells it."""
    value = getattr(profile, name)
    if name == "stagnation_weights":  # too many to list here
        return "shipped" if value == _DEFAULTS.stagnation_weights else "your own"
    return "not set" if value is None else json.dumps(value)


def setting_meaning(name: str) -> str:
    return " ".join((Profile.model_fields[name].description or "").split())


def gist(detector: Detector[Any]) -> str:
    """The first sentence of what it finds."""
    return detector.finds.partition(". ")[0].removesuffix(".") + "."


def pattern_list(profile: Profile) -> Iterator[RenderableType]:
    for family, detectors in FAMILIES.items():
        yield Text(family, "bold")
        yield _columns(
            (detector.pattern + (" (off)" if detector.pattern in profile.disabled else ""), gist(detector))
            for detector in detectors
        )
    yield "`spiralwatch explain PATTERN` gives an example, the thresholds and the known false alarms."


def pattern_in_full(detector: Detector[Any], profile: Profile, profile_name: str) -> Iterator[RenderableType]:
    off = f" (switched off in the profile {profile_name})" if detector.pattern in profile.disabled else ""
    settings = [(_setting(profile, name), setting_meaning(name)) for name in detector.thresholds]
    yield Text(detector.pattern + off, "bold")
    yield _indented(detector.finds)
    yield Text("Example", "bold")
    yield _indented(detector.example)
    yield Text(f"Thresholds in the profile {profile_name}", "bold")
    yield _columns(settings) if settings else _indented("None.")
    yield Text("Known false alarms", "bold")
    yield _indented(detector.false_alarms)


def _setting(profile: Profile, name: str) -> str:
    value, default = setting_value(profile, name), setting_value(_DEFAULTS, name)
    return f"{name} = {value}" + ("" if value == default else f" (default: {default})")


def _columns(rows: Iterable[tuple[str, str]]) -> Padding:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return _indented(grid)


def _indented(content: RenderableType) -> Padding:
    return Padding(content, (0, 0, 1, 2), expand=False)
