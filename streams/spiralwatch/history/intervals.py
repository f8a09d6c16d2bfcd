"""Confidence intervals for shares and means, and for their differences between two samples."""

from math import hypot, sqrt
from statistics import NormalDist
from typing import NamedTuple

from spiralwatch.model.history import Estimate


class Share(NamedTuple):
    size: int
    hits: float


class Mean(NamedTuple):
    size: int
    total: float
    squares: float
    """The sum of the values' squares."""

    @property
    def value(self) -> float:
        return self.total / self.size

    @property
    def variance(self) -> float:
        """Of the mean, not of one value."""
        return max(0, self.squares - self.total * self.value) / (self.size - 1) / self.size


def wilson(share: Share, confidence: float) -> Estimate:
    n, p, z = share.size, share.hits / share.size, _z(confidence)
    scale = 1 + z * z / n
    centre, reach = (p + z * z / (2 * n)) / scale, z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / scale
    return Estimate(value=p, low=0 if p == 0 else centre - reach, high=1 if p == 1 else centre + reach)


def newcombe(first: Share, second: Share, confidence: float) -> Estimate:
    """The first share less the second."""
    one, other = wilson(first, confidence), wilson(second, confidence)
    difference = one.value - other.value
    return Estimate(
        value=difference,
        low=difference - hypot(one.value - one.low, other.high - other.value),
        high=difference + hypot(one.high - one.value, other.value - other.low),
    )


def student(mean: Mean, confidence: float) -> Estimate:
    """Of an amount that cannot be negative."""
    reach = t_quantile(confidence, mean.size - 1) * sqrt(mean.variance)
    return Estimate(value=mean.value, low=max(0, mean.value - reach), high=mean.value + reach)


def welch(first: Mean, second: Mean, confidence: float) -> Estimate:
    """The first mean less the second."""
    difference, reach = first.value - second.value, 0.0
    if variance := first.variance + second.variance:
        freedom = variance**2 / sum(one.variance**2 / (one.size - 1) for one in (first, second))
        reach = t_quantile(confidence, freedom) * sqrt(variance)
    return Estimate(value=difference, low=difference - reach, high=difference + reach)


def t_quantile(confidence: float, freedom: float) -> float:
    """Two-sided, by Fisher's expansion. It is within 0.2% from four degrees of freedom on."""
    z = _z(confidence)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
