"""What is known of a run apart from any detector."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

Label = Literal["spiral", "healthy"]


@dataclass(frozen=True, slots=True)
class Truth:
    label: Label | None = None
    outcome: str | None = None
    """In the user's own words."""
    onset: int | None = None
    """The step at which the loop began, from 1."""
    due: int | None = None
    """The step by which an alert is wanted. Only fitting reads it."""


def combined(*sources: Mapping[str, Truth]) -> dict[str, Truth]:
    """A later source's label wins, with its steps, and so does its outcome."""
    truths: dict[str, Truth] = {}
    for source in sources:
        for name, later in source.items():
            earlier = truths.get(name, later)
            truths[name] = replace(
                later if later.label else earlier, outcome=later.outcome or earlier.outcome
            )
    return truths
