"""Fits weights, and says how they do on runs that they were not fitted on. `Fit` is the JSON report."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal
from zlib import crc32

from msgspec import Struct

from spiralwatch.evaluation import Recorder, evaluate
from spiralwatch.evaluation.figures import PolicyResult
from spiralwatch.evaluation.recorder import Run
from spiralwatch.fitting.examples import Example
from spiralwatch.fitting.weights import fit_weights
from spiralwatch.model.policy import Policy
from spiralwatch.model.weights import SHIPPED_WEIGHTS

LEAST_SPIRALS, LEAST_HEALTHY = 20, 50
_MOST_FOLDS = 20
_SESSION_FOLDS = 5


class TooFewLabels(Exception):
    """Weights from so few would fit chance, and nothing could show it."""


class Fit(Struct):
    weights: dict[str, float]
    left_out: Literal["agents", "sessions"]
    """Sessions are left out only where too few labels would remain without an agent."""
    shipped: PolicyResult
    validated: PolicyResult
    """Each run, judged by weights that were fitted without it."""
    fitted: PolicyResult
    """Each run, judged by `weights`. This flatters them."""
    kept_misjudged: list[str]


def fit(
    examples: Sequence[Example],
    kept: Sequence[Example],
    policy: Policy,
    *,
    never_fit: Collection[str] = (),
    together: Sequence[Sequence[str]] = (),
    from_scratch: bool = False,
) -> Fit:
    """Runs of the agents in `never_fit` are only scored. Agents that are `together` are left out as one."""
    training = [example for example in examples if example.agent not in never_fit]
    if lack := _lack(training, 1):
        raise TooFewLabels(lack)
    prior = {} if from_scratch else SHIPPED_WEIGHTS
    left_out: Literal["agents", "sessions"] = "agents"
    fold_of = _by_agent(training, together)
    if any(_lack(_others(training, fold_of, fold), 0.5) for fold in set(map(fold_of, training))):
        left_out, fold_of = "sessions", _by_session
    guides = [example for example in kept if example.agent not in never_fit]
    weights = fit_weights(training, guides, prior)
    shipped, fitted = _weighted(policy, SHIPPED_WEIGHTS), _weighted(policy, weights)
    unseen: dict[str, Policy] = {}
    for fold in set(map(fold_of, training)):
        runs = [example for example in training if fold_of(example) == fold]
        agents = {run.agent for run in runs} if left_out == "agents" else set()
        other_guides = [example for example in guides if example.agent not in agents]
        without = _weighted(policy, fit_weights(_others(training, fold_of, fold), other_guides, prior))
        unseen |= {run.session_id: without for run in runs}
    on_kept = _judge("kept", kept, fitted)
    due = {example.session_id: example.truth.due for example in kept}
    late = [run for run in on_kept.flagged if (run.first_alert or 0) > (due[run.session_id] or run.steps)]
    return Fit(
        weights=weights,
        left_out=left_out,
        shipped=_judge("shipped", examples, shipped),
        validated=_judge("validated", examples, fitted, unseen),
        fitted=_judge("fitted", examples, fitted),
        kept_misjudged=sorted({run.session_id for run in (*on_kept.false_alarms, *on_kept.missed, *late)}),
    )


def _lack(examples: Sequence[Example], share: float) -> str | None:
    # A healthy run that shows no sign still counts: it is evidence that false alarms are rare.
    usable = Counter(example.is_spiral for example in examples if example.sums or not example.is_spiral)
    if usable[True] >= LEAST_SPIRALS * share and usable[False] >= LEAST_HEALTHY * share:
        return None
    return (
        f"too few labels to fit on: {usable[True]} usable loops and {usable[False]} healthy runs, "
        f"where {LEAST_SPIRALS} and {LEAST_HEALTHY} are needed "
        "(a loop is usable if no other pattern settles it and it shows some sign of stagnation)"
    )


def _by_agent(examples: Sequence[Example], together: Sequence[Sequence[str]]) -> Callable[[Example], int]:
    groups = {example.agent: {example.agent} for example in examples}
    for agents in together:
        group = set(agents).union(*(groups.get(agent, ()) for agent in agents))
        groups |= dict.fromkeys(group, group)
    names = sorted(set(map(min, groups.values())))
    return lambda example: names.index(min(groups[example.agent])) % _MOST_FOLDS


def _by_session(example: Example) -> int:
    return crc32(example.session_id.encode()) % _SESSION_FOLDS


def _others(examples: Sequence[Example], fold_of: Callable[[Example], int], fold: int) -> list[Example]:
    return [example for example in examples if fold_of(example) != fold]


def _weighted(policy: Policy, weights: Mapping[str, float]) -> Policy:
    fields = policy.model_dump()
    for profile in fields["profiles"].values():
        profile["stagnation_weights"] = dict(weights)
    return Policy.model_validate(fields)


def _judge(
    name: str, examples: Sequence[Example], policy: Policy, by_session: Mapping[str, Policy] | None = None
) -> PolicyResult:
    """Each run is judged by its own policy in `by_session`, or else by `policy`."""
    recorder, own = Recorder([policy]), by_session or {}
    recorder.runs = {run.session_id: _replay(run, own.get(run.session_id, policy)) for run in examples}
    return evaluate(recorder, [name], {run.session_id: run.truth for run in examples}).policies[0]


def _replay(example: Example, policy: Policy) -> Run:
    """By the real engine, with every pattern on, so that the figures are those that a replay would give."""
    recorder = Recorder([policy])
    for event in example.events:
        recorder.add(event)
    return recorder.runs[example.session_id]
