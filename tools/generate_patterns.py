"""Writes docs/patterns.md from the detectors' own text. Run it with `make patterns`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.detectors.catalogue import DETECTORS, FAMILIES
from spiralwatch.model.thresholds import Profile
from spiralwatch.model.weights import SHIPPED_WEIGHTS
from spiralwatch.views.patterns import setting_meaning, setting_value

PAGE = Path(__file__).parent.parent / "docs" / "patterns.md"

_INTRODUCTION = """\
<!-- Generated from the detectors by `make patterns`. -->
# Patterns

A name in capitals is a pattern of an alert. One in lower case is the `reason` of an `advice` or a
`converge`. Any can be switched off by `disabled`.
Thresholds are set in a profile of [the policy](policy.md), and
[tuning](tuning.md) says which way to move them. `spiralwatch explain PATTERN` prints the same text,
with the values in force under `--policy FILE` and `--profile NAME`.
[Plug-ins](adding-a-detector.md) add patterns of your own."""


def render_page() -> str:
    return "\n\n".join(_blocks()) + "\n"


def _blocks() -> Iterator[str]:
    yield _INTRODUCTION
    yield " · ".join(f"[{family}](#{family.lower().replace(' ', '-')})" for family in FAMILIES)
    for family, detectors in FAMILIES.items():
        yield f"## {family}"
        for detector in detectors:
            yield f"### {detector.pattern}"
            yield detector.finds
            yield f"**Example.** {detector.example}"
            if detector.thresholds:
                yield _settings(detector.thresholds)
            if "stagnation_weights" in detector.thresholds:
                rows = ((f"`{name}`", f"{SHIPPED_WEIGHTS[name]:.2f}", says) for name, says in SIGNS.items())
                yield _table(("Sign", "Weight", "Calls that"), rows)
            yield f"**Known false alarms.** {detector.false_alarms}"
    named = {name for detector in DETECTORS for name in detector.thresholds}
    yield "## Other settings of a profile"
    yield "These belong to no single pattern."
    yield _settings(name for name in Profile.model_fields if name not in named)


def _settings(names: Iterable[str]) -> str:
    rows = ((f"`{name}`", setting_value(Profile(), name), setting_meaning(name)) for name in names)
    return _table(("Setting", "Default", "Meaning"), rows)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
