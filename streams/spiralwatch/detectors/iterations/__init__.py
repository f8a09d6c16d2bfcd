"""Patterns in the iterations of an agent's outer loop."""

from spiralwatch.detectors.iterations.diminishing_returns import DIMINISHING_RETURNS
from spiralwatch.detectors.iterations.gold_plating import GOLD_PLATING
from spiralwatch.detectors.iterations.oscillation import OSCILLATION
from spiralwatch.detectors.iterations.scope_creep import SCOPE_CREEP
from spiralwatch.detectors.iterations.thrashing import THRASHING

ON_ITERATION = (
    OSCILLATION,
    SCOPE_CREEP,
    DIMINISHING_RETURNS,
    THRASHING,
    GOLD_PLATING,
)
