"""Fits the weights of the signs, by logistic regression on each run's highest score.

A label says that a run went in circles, not which calls did, and one false alarm spoils a whole run. So the
loss is on the peak, as in multiple-instance learning. No weight is negative: with a few hundred labels, a
sign that counted against a spiral would have learned which agent it came from.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from spiralwatch.detectors.actions.stagnation import FITTED_SCORE
from spiralwatch.fitting.examples import Example
from spiralwatch.model.weights import MAX_WEIGHT, SHIPPED_WEIGHTS

_FALSE_ALARM_COST, _MISS_COST, _KEPT_COST = 10, 2, 4
_USUAL_RUNS = 50  # an agent with four times as many counts twice as much
_SLOPE, _KEPT_SLOPE = 5, 15  # of the log odds, as the peak goes from nothing to the threshold
_PEAK_SOFTNESS = 0.1
_OUTLIER_LOSS, _KEPT_OUTLIER_LOSS = 3, 6  # past this the loss flattens, since a label can be wrong
_RIDGE = 8
_START = 0.15

_Vector = NDArray[np.float64]


class _Stakes(NamedTuple):
    """How the loss takes the misjudging of one run."""

    cost: float
    slope: float
    outlier_loss: float


def _stakes(run: Example, agent_runs: int) -> _Stakes:
    cost = _MISS_COST if run.is_spiral else _FALSE_ALARM_COST
    return _Stakes(cost * (_USUAL_RUNS / agent_runs) ** 0.5, _SLOPE, _OUTLIER_LOSS)


def fit_weights(
    examples: Sequence[Example], kept: Sequence[Example], prior: Mapping[str, float]
) -> dict[str, float]:
    """`kept` runs are to be judged rightly above all. A weight stays at its `prior` for want of evidence."""
    names = list(SHIPPED_WEIGHTS)
    agent_runs = Counter(example.agent for example in examples)
    examples, kept = ([run for run in given if run.sums] for given in (examples, kept))
    runs = [*examples, *kept]
    centre = np.array([prior.get(name, 0.0) for name in names])
    if not runs:
        return dict(zip(names, centre.tolist(), strict=True))
    stakes = [_stakes(run, agent_runs[run.agent]) for run in examples]
    stakes += [_Stakes(_KEPT_COST, _KEPT_SLOPE, _KEPT_OUTLIER_LOSS)] * len(kept)
    costs, slopes, outlier = np.array(stakes, dtype=float).T
    slopes *= [-1 if run.is_spiral else 1 for run in runs]
    signs = np.array([[sums.get(name, 0.0) for name in names] for run in runs for sums in run.sums])
    signs /= FITTED_SCORE
    lengths = [len(run.sums) for run in runs]
    starts, run_of = np.cumsum([0, *lengths[:-1]]), np.repeat(np.arange(len(runs)), lengths)

    def loss_and_gradient(weights: _Vector) -> tuple[float, _Vector]:
        scores = signs @ weights
        shares = np.exp((scores - np.maximum.reduceat(scores, starts)[run_of]) / _PEAK_SOFTNESS)
        shares /= np.add.reduceat(shares, starts)[run_of]
        peaks = np.add.reduceat(shares * scores, starts)
        wrong_odds = slopes * (peaks - 1)
        losses = np.logaddexp(0, wrong_odds)
        by_peak = costs * slopes * expit(wrong_odds) / (1 + losses / outlier)
        by_score = by_peak[run_of] * shares * (1 + (scores - peaks[run_of]) / _PEAK_SOFTNESS)
        drift = weights - centre
        loss = costs @ (outlier * np.log1p(losses / outlier)) + _RIDGE / 2 * drift @ drift
        return float(loss), signs.T @ by_score + _RIDGE * drift

    start, bounds = np.maximum(centre, _START), [(0, MAX_WEIGHT)] * len(names)
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(weight), 2) for name, weight in zip(names, found, strict=True)}
