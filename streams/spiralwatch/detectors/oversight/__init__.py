"""Oversight of staged work. What is particular to a pipeline is data in the policy."""

from spiralwatch.detectors.oversight.breaches import CHECKPOINT_SKIPPED, QUALITY_FLOOR
from spiralwatch.detectors.oversight.surprises import SURPRISES

BREACHES = (CHECKPOINT_SKIPPED, QUALITY_FLOOR)

__all__ = ["BREACHES", "SURPRISES"]
