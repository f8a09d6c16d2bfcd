"""How much each sign of stagnation counts. The shipped weights are a file that `spiralwatch fit` wrote."""

import tomllib
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, Field

SHIPPED_WEIGHTS: dict[str, float] = tomllib.loads(
    files("spiralwatch.model").joinpath("weights.toml").read_text(encoding="utf-8")
)
MAX_WEIGHT = 100


def _over_the_shipped(given: dict[str, float]) -> dict[str, float]:
    """A sign that is left out keeps its shipped weight, so that a file outlives the release that wrote it."""
    if unknown := [name for name in given if name not in SHIPPED_WEIGHTS]:
        raise ValueError(f"{unknown[0][:40]!r} is no sign; use {', '.join(SHIPPED_WEIGHTS)}")
    return SHIPPED_WEIGHTS | given


Weights = Annotated[
    dict[str, Annotated[float, Field(ge=0, le=MAX_WEIGHT, allow_inf_nan=False)]],
    AfterValidator(_over_the_shipped),
]
