"""Judges policies on recorded runs: `recorder` replays them, and `figures` counts what came of it."""

from spiralwatch.evaluation.figures import Evaluation, evaluate
from spiralwatch.evaluation.recorder import Recorder
from spiralwatch.evaluation.truth import Truth

__all__ = ["Evaluation", "Recorder", "Truth", "evaluate"]
