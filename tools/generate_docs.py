"""Fills the manual's reference tables from the code. Run it with `make docs`.

A page asks for a table with `<!-- table: NAME -->` and `<!-- end -->`, each on a line of its own.
"""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import get_args

from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.detectors.base import gist
from spiralwatch.detectors.catalogue import DETECTORS, FAMILIES
from spiralwatch.kafka.roles import PURPOSES, Role, grants_of
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.metrics import labels
from spiralwatch.metrics.catalogue import CATALOGUE, FROM_HISTORY, FROM_NOTIFIER, Metric
from spiralwatch.model.codec import REFUSAL_REASONS
from spiralwatch.model.events import AnyEvent, BaseEvent, Usage
from spiralwatch.model.thresholds import Profile
from spiralwatch.model.weights import SHIPPED_WEIGHTS
from spiralwatch.views.patterns import setting_meaning, setting_value

DOCS = Path(__file__).parent.parent / "docs"

_PLACE = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
_KAFKA = KafkaSettings(broker="localhost:9092")


def filled(page: str) -> str:
    return _PLACE.sub(lambda place: place[1] + TABLES[place[2]]() + place[3], page)


def _events() -> str:
    def fields(model: type[BaseEvent]) -> Iterable[str]:
        for name, field in model.model_fields.items():
            if name not in Usage.model_fields:
                yield f"**`{name}`**" if field.is_required() else f"`{name}`"

    rows = (
        (f"`{model.model_fields['type'].default}`", model.__doc__, ", ".join(fields(model)))
        for model in get_args(AnyEvent)
    )
    return _table(("`type`", "Means", "Fields"), rows)


def _patterns(*families: str) -> str:
    rows = (
        (f"`{detector.pattern}`", gist(detector), ", ".join(map(_threshold, detector.thresholds)))
        for detector in chain.from_iterable(FAMILIES[family] for family in families)
        if isinstance(detector.thresholds, tuple)
    )
    return _table(("Pattern", "Finds", "Thresholds"), rows)


def _threshold(name: str) -> str:
    value = setting_value(Profile(), name)
    return f"`{name}`" if value in ("not set", "shipped") else f"`{name}={value}`"


def _other_thresholds() -> str:
    named = {name for one in DETECTORS if isinstance(one.thresholds, tuple) for name in one.thresholds}
    rows = ((_threshold(name), setting_meaning(name)) for name in Profile.model_fields if name not in named)
    return _table(("Threshold", "Meaning"), rows)


def _signs() -> str:
    rows = ((f"`{name}={SHIPPED_WEIGHTS[name]:.2f}`", says) for name, says in SIGNS.items())
    return _table(("Sign and weight", "Calls that"), rows)


def _metrics(metrics: Iterable[Metric]) -> str:
    def series(metric: Metric) -> str:
        by = "{" + ",".join(metric.labels) + "}" if metric.labels else ""
        return f"`{metric.name}{by}`"

    return _table(("Metric", "Meaning"), ((series(metric), metric.help) for metric in metrics))


def _label_values() -> str:
    values = {
        "outcome": labels.HISTORY_OUTCOMES,
        "kind": labels.GROUP_KINDS,
        "missing": labels.MISSING_PARTS,
        "state": labels.SESSION_STATES,
        "reason": REFUSAL_REASONS,
    }
    rows = ((f"`{label}`", ", ".join(f"`{one}`" for one in known)) for label, known in values.items())
    return _table(("Label", "Values"), rows)


def _roles() -> str:
    def topics(role: Role, operation: str) -> str:
        grants = (grant for grant in grants_of(role, _KAFKA) if grant.resource == "topic")
        return ", ".join(grant.name.partition(".")[2] for grant in grants if operation in grant.operations)

    rows = ((f"`{role}`", PURPOSES[role], topics(role, "Read"), topics(role, "Write")) for role in Role)
    return _table(("Role", "Who or what", "Reads", "Writes"), rows)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + "\n\n"  # without the blank line, the closing comment would become a row


TABLES: dict[str, Callable[[], str]] = {
    "events": _events,
    "step patterns": lambda: _patterns("Tool calls and messages"),
    "iteration patterns": lambda: _patterns("Iterations"),
    "group patterns": lambda: _patterns("Across sessions"),
    "other patterns": lambda: _patterns("Planning", "Exploration", "Oversight"),
    "other thresholds": _other_thresholds,
    "signs": _signs,
    "metrics": lambda: _metrics(one for one in CATALOGUE if one not in (*FROM_HISTORY, *FROM_NOTIFIER)),
    "history metrics": lambda: _metrics(FROM_HISTORY),
    "notifier metrics": lambda: _metrics(FROM_NOTIFIER),
    "label values": _label_values,
    "roles": _roles,
}

if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
