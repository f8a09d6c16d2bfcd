"""Fits weights, and says how they do on runs that they were not fitted on. `Fit` is the JSON report."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal
from zlib import crc32

from msgspec import Struct

from spiralwatch.evaluation import Recorder, evaluate
from spiralwatch.evaluation.figures import PolicyResult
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
    weights = fit_weights(training, kept, prior)
    without = {
        fold: fit_weights(_others(training, fold_of, fold), kept, prior)
        for fold in set(map(fold_of, training))
    }
    policies = {fold: _weighted(policy, fold_weights) for fold, fold_weights in without.items()}
    shipped, fitted = _weighted(policy, SHIPPED_WEIGHTS), _weighted(policy, weights)
    on_kept = _judge(kept, "kept", lambda _: fitted)
    due = {example.session_id: example.truth.due for example in kept}
    late = [run for run in on_kept.flagged if (run.first_alert or 0) > (due[run.session_id] or run.steps)]
    return Fit(
        weights=weights,
        left_out=left_out,
        shipped=_judge(examples, "shipped", lambda _: shipped),
        validated=_judge(
            examples, "validated", lambda run: fitted if run.agent in never_fit else policies[fold_of(run)]
        ),
        fitted=_judge(examples, "fitted", lambda _: fitted),
        kept_misjudged=sorted({run.session_id for run in (*on_kept.false_alarms, *on_kept.missed, *late)}),
    )


def _lack(examples: Sequence[Example], share: float) -> str | None:
    usable = Counter(example.is_spiral for example in examples if example.sums)
    if usable[True] >= LEAST_SPIRALS * share and usable[False] >= LEAST_HEALTHY * share:
        return None
    return (
        f"too few labels to fit on: {usable[True]} usable spirals and {usable[False]} healthy runs, "
        f"where {LEAST_SPIRALS} and {LEAST_HEALTHY} are needed"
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


def _judge(examples: Sequence[Example], name: str, policy_for: Callable[[Example], Policy]) -> PolicyResult:
    """By the real engine, with every pattern on, so that the figures are those that a replay would give."""
    whole = Recorder([policy_for(examples[0]) if examples else Policy()])
    for example in examples:
        recorder = Recorder([policy_for(example)])
        for event in example.events:
            recorder.add(event)
        whole.runs |= recorder.runs
    return evaluate(whole, [name], {example.session_id: example.truth for example in examples}).policies[0]
