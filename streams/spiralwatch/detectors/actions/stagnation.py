from bisect import bisect_left
from collections import Counter
from functools import lru_cache
from itertools import accumulate, repeat
from math import sqrt
from operator import mul

from spiralwatch.detectors.actions.inherited import inherited_stagnation
from spiralwatch.detectors.actions.novelty import Step
from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.detectors.actions.window import LatestCall
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile

# The score is a leaky bucket: each step pours in its staleness, and this share of what was there leaks out.
LEAK = 0.14
FITTED_SCORE = 3.5
"""The threshold that weights are fitted to, and that `LEAK` holds for."""
_MOST_LEAK = 0.9
_LEAST_SHARE = 0.02
_LONGEST_WINDOW = 256
_EXPLAINED_SHARE = 0.9
_LEAST_STALE = 20  # hundredths
_MOST_REASONS = 3


def _check(latest: LatestCall, profile: Profile) -> Finding | None:
    threshold = profile.stagnation_score
    found = _stagnation(latest, threshold) or inherited_stagnation(latest.steps, threshold)
    if not found:
        return None
    score, stretch = found
    if is_left_to_counting(stretch):
        return None
    kinds = Counter([step.sign or "nothing_new" for step in stretch if _is_stale(step)])
    kinds = kinds or Counter([latest.step.sign or "nothing_new"])  # under a very low threshold
    reasons = [f"{count} {SIGNS[name]}" for name, count in kinds.most_common(_MOST_REASONS) if name in SIGNS]
    return Finding(
        summary=f"{kinds.total()} of the last {len(stretch)} calls made no progress, "
        f"most recently {latest.excerpt.describe()}: {', '.join(reasons)}.",
        evidence={
            **latest.excerpt.evidence(),
            "count": kinds.total(),
            "score": round(score, 2),
            "kinds": dict(kinds),
        },
        constraint="Do not go back over what has already been read or tried.",
        since=stretch[0].before,
    )


def is_left_to_counting(stretch: list[Step]) -> bool:
    """One call that fails or repeats has rules of its own, whose thresholds would otherwise be moot."""
    *earlier, last = stretch
    return all(step.call == last.call for step in earlier) and (
        last.failed or any(map(last.repeats, earlier))
    )


def _stagnation(latest: LatestCall, threshold: float) -> tuple[float, list[Step]] | None:
    """The score, if it has reached the threshold, and the steps that it mostly comes from."""
    leak, shares = _fading(threshold)
    if (latest.step.staleness or 0) < 100 * threshold * leak:  # too little to keep it there
        return None
    steps = latest.steps[: -len(shares) - 1 : -1]
    poured = [step.staleness or 0 for step in steps]
    totals = list(accumulate(map(mul, poured, shares)))
    score = round(totals[-1] / 100, 4)
    # However stale they are, it takes as many steps as it would take plain repeats.
    if score < threshold or len(poured) - poured.count(0) < threshold:
        return None
    length = 1 + bisect_left(totals, _EXPLAINED_SHARE * totals[-1])
    while length < len(steps) and _is_stale(steps[length]):
        length += 1
    return score, latest.steps[-length:]


@lru_cache(maxsize=64)
def _fading(threshold: float) -> tuple[float, list[float]]:
    """The leak, and what is left of a step's staleness at each age."""
    # A higher threshold needs a longer memory, or nothing could reach it.
    leak = min(_MOST_LEAK, LEAK * sqrt(FITTED_SCORE / threshold))
    shares = accumulate(repeat(1 - leak, _LONGEST_WINDOW), mul, initial=1.0)
    return leak, [share for share in shares if share >= _LEAST_SHARE]


def _is_stale(step: Step) -> bool:
    return not step.fresh if step.staleness is None else step.staleness >= _LEAST_STALE


STAGNATION = Detector(
    pattern="STAGNATION",
    finds="A stretch of calls, alike or not, makes no progress. Each call is measured for signs of that, "
    "such as a known error, a reworded call or a re-read, by its likeness to earlier ones. The signs have "
    "fitted weights, and add to a score that fades with each step. A plain repeat adds about 1.",
    example="A search is reworded and finds the same pages, a file is read again, an edit is made again.",
    thresholds=("stagnation_score", "stagnation_weights"),
    false_alarms="Going back over old ground on purpose, as in a bisection. Many lookups of different things "
    "that each fail as not found. Batch work over numbered items that is announced in the very same words "
    "each time.",
    check=_check,
)
