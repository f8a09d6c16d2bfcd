"""When an exploration should stop, and what it should hear before then."""

from spiralwatch.detectors.exploration.convergence import REASONS
from spiralwatch.detectors.exploration.nudges import NUDGES

__all__ = ["NUDGES", "REASONS"]
