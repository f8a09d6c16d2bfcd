"""Sets what each policy did against what is known of the runs. These classes are also the JSON report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import get_args

from msgspec import Struct

from spiralwatch.evaluation.recorder import Alerts, Moment, Recorder, Run
from spiralwatch.evaluation.truth import Label, Truth, combined
from spiralwatch.model.outcomes import Outcome, read_outcome
from spiralwatch.model.signals import Wasted

LONG_RUN_STEPS = 8
"""Short runs have no room to loop, so many of them flatter any rate of false alarms."""


class Rate(Struct):
    count: float
    of: float
    percent: float | None
    """Null when there is nothing to count among."""


class Share(Struct):
    """A part of all that the runs spent."""

    steps: Rate
    tokens: Rate
    cost_usd: Rate
    time_ms: Rate


class Figures(Struct):
    """Flagged means any alert, and stopped a critical one."""

    flagged: Rate
    stopped: Rate
    spirals_caught: Rate
    healthy_flagged: Rate
    median_delay: float | None
    """Steps from the onset to the first alert, both counted."""
    delays_measured: int
    failures_flagged: Rate
    failures_stopped: Rate
    successes_flagged: Rate
    successes_stopped: Rate
    long_successes_flagged: Rate
    long_successes_stopped: Rate
    after_first_critical: dict[Outcome, Share]
    """What stopping would cut, by how the runs really ended."""


class Judged(Struct):
    """One session under one policy."""

    session_id: str
    agent: str | None
    label: Label | None
    outcome: Outcome
    onset: int | None
    steps: int
    first_alert: int | None
    first_critical: int | None
    patterns: list[str]


class PolicyResult(Struct):
    name: str
    policy_digest: str
    overall: Figures
    by_agent: dict[str, Figures]
    """Sessions that name no agent are under the empty string."""
    by_pattern: dict[str, Figures]
    """Of the sessions whose alerts name the pattern, as a share of all sessions."""
    flagged: list[Judged]
    false_alarms: list[Judged]
    successes_stopped: list[Judged]
    missed: list[Judged]


class Evaluation(Struct):
    events: int
    sessions: int
    policies: list[PolicyResult]
    differences: list[list[Judged]]
    """Sessions whose alerts differ, each as every policy judged it."""
    unmatched_labels: list[str]
    unread_outcomes: dict[str, int]
    """Outcomes that were taken as unknown, with the number of sessions."""


@dataclass(frozen=True, slots=True)
class _Case:
    judged: Judged
    spent: Wasted
    after_critical: Wasted | None


def evaluate(recorder: Recorder, names: Sequence[str], truths: Mapping[str, Truth]) -> Evaluation:
    """`names` are those of the recorder's policies. What `truths` say wins over what the events do."""
    truths = combined(recorder.false_alarms.truths, truths)
    known = [(run, truths.get(run.session_id, Truth())) for run in recorder.runs.values()]
    columns = [[_case(run, truth, run.alerts[index]) for run, truth in known] for index in range(len(names))]
    rows = ([case.judged for case in row] for row in zip(*columns, strict=True))
    outcomes = (_outcome_text(run, truth) for run, truth in known)
    return Evaluation(
        events=recorder.events,
        sessions=len(known),
        policies=[
            _result(name, policy.digest, cases)
            for name, policy, cases in zip(names, recorder.policies, columns, strict=True)
        ],
        differences=[row for row in rows if any(judged != row[0] for judged in row)],
        unmatched_labels=[session_id for session_id in truths if session_id not in recorder.runs],
        unread_outcomes=Counter(text for text in outcomes if text and read_outcome(text) is None),
    )


def _outcome_text(run: Run, truth: Truth) -> str | None:
    return run.outcome if read_outcome(truth.outcome) == "unknown" else truth.outcome


def _case(run: Run, truth: Truth, alerts: Alerts) -> _Case:
    spent = run.spent_after(Moment())
    judged = Judged(
        session_id=run.session_id,
        agent=run.agent,
        label=truth.label,
        outcome=read_outcome(_outcome_text(run, truth)) or "unknown",
        onset=truth.onset,
        steps=spent.steps,
        first_alert=run.step_at(alerts.first),
        first_critical=run.step_at(alerts.first_critical),
        patterns=sorted(alerts.patterns),
    )
    return _Case(judged, spent, run.spent_after(alerts.first_critical) if alerts.first_critical else None)


def _result(name: str, digest: str, cases: list[_Case]) -> PolicyResult:
    by_agent = defaultdict(list)
    for case in cases:
        by_agent[case.judged.agent or ""].append(case)
    sessions = [case.judged for case in cases]
    flagged = [judged for judged in sessions if judged.patterns]
    patterns = Counter(pattern for judged in flagged for pattern in judged.patterns)
    return PolicyResult(
        name=name,
        policy_digest=digest,
        overall=_figures(cases),
        by_agent={agent: _figures(by_agent[agent]) for agent in sorted(by_agent)},
        by_pattern={pattern: _figures(cases, pattern) for pattern, _ in patterns.most_common()},
        flagged=flagged,
        false_alarms=[judged for judged in flagged if judged.label == "healthy"],
        successes_stopped=[one for one in flagged if one.outcome == "success" and _is_stopped(one)],
        missed=[judged for judged in sessions if judged.label == "spiral" and not judged.patterns],
    )


def _figures(cases: list[_Case], pattern: str | None = None) -> Figures:
    def is_flagged(judged: Judged) -> bool:
        return pattern in judged.patterns if pattern else bool(judged.patterns)

    def flagged(group: list[Judged]) -> Rate:
        return _rate(sum(map(is_flagged, group)), len(group))

    def stopped(group: list[Judged]) -> Rate:
        return _rate(sum(is_flagged(judged) and _is_stopped(judged) for judged in group), len(group))

    def cut(outcome: Outcome) -> Share:
        chosen = (case for case in cases if case.judged.outcome == outcome and is_flagged(case.judged))
        part = _add(case.after_critical for case in chosen if case.after_critical)
        return Share(**{measure: _rate(part[measure], spent[measure]) for measure in spent})

    spent = _add(case.spent for case in cases)
    everyone = [case.judged for case in cases]
    spirals = [judged for judged in everyone if judged.label == "spiral"]
    failures = [judged for judged in everyone if judged.outcome == "failure"]
    successes = [judged for judged in everyone if judged.outcome == "success"]
    long_successes = [judged for judged in successes if judged.steps >= LONG_RUN_STEPS]
    delays = [
        max(1, judged.first_alert - judged.onset + 1)
        for judged in filter(is_flagged, spirals)
        if judged.first_alert is not None and judged.onset is not None
    ]
    return Figures(
        flagged=flagged(everyone),
        stopped=stopped(everyone),
        spirals_caught=flagged(spirals),
        healthy_flagged=flagged([judged for judged in everyone if judged.label == "healthy"]),
        median_delay=median(delays) if delays else None,
        delays_measured=len(delays),
        failures_flagged=flagged(failures),
        failures_stopped=stopped(failures),
        successes_flagged=flagged(successes),
        successes_stopped=stopped(successes),
        long_successes_flagged=flagged(long_successes),
        long_successes_stopped=stopped(long_successes),
        after_first_critical={outcome: cut(outcome) for outcome in get_args(Outcome)},
    )


def _is_stopped(judged: Judged) -> bool:
    return judged.first_critical is not None


def _rate(count: float, of: float) -> Rate:
    return Rate(round(count, 6), round(of, 6), round(100 * count / of, 1) if of else None)


def _add(amounts: Iterable[Wasted]) -> dict[str, float]:
    parts = list(amounts)
    return {measure: sum(getattr(part, measure) for part in parts) for measure in Share.__struct_fields__}
