"""Whether warnings help: an agent's warned sessions against those that its policy held out.

Sessions are what the policy draws, and one session's loops are alike, so each session counts once. Until its
first alert a session is treated the same in both arms, so those that had a loop can be compared.

Operators hear only of the warned arm, so nothing that they do may decide. False alarms stay in, or the mild
loops would leave that arm alone. A loop that they closed has no known end, so both extremes are allowed for.

Only the sessions under the latest share are compared. Under another, the arms would differ in when they ran.
"""

from collections import defaultdict
from sqlite3 import Connection
from typing import NamedTuple

from spiralwatch.detectors.meter import MICRO
from spiralwatch.history.intervals import Mean, Share, newcombe, student, welch, wilson
from spiralwatch.model.history import Arm, Comparison, Estimate
from spiralwatch.text.quantities import plural

FEWEST_SESSIONS = 30
"""In each arm. Waste is skewed, and the interval of its mean is too narrow with fewer."""
_FEWEST_FOR_A_MEAN = 5
_MOST_AGENTS = 50
_CONFIDENCE = 0.95
_JOINT_CONFIDENCE = 1 - (1 - _CONFIDENCE) / 3  # Any of three measures can decide, so each is held to more.

# With `min`, SQLite takes the arm and share from the session's first loop, in case the policy has changed.
_ARMS = """
    WITH sessions AS (
        SELECT agent, held_out, hold_out, min(started_ms) AS began,
            total(compared_as != 'recovered') = 0 AS recovered,
            max(compared_as = 'operator') AS is_cut, total(steps) AS steps, total(micro_usd) AS cost
        FROM chosen WHERE compared_as IS NOT NULL GROUP BY agent, session_id
    ), latest AS (
        SELECT agent, hold_out AS share, max(began), count(*) AS in_all FROM sessions GROUP BY agent
    ), bounded AS (
        SELECT *, CASE WHEN is_cut THEN max(steps) OVER own ELSE steps END AS most_steps,
            CASE WHEN is_cut THEN max(cost) OVER own ELSE cost END AS most_cost
        FROM sessions JOIN latest USING (agent) WHERE hold_out IS share WINDOW own AS (PARTITION BY agent)
    )
    SELECT agent, share, in_all, held_out, count(*), total(recovered), sum(is_cut),
        total(steps), total(steps * steps), total(cost), total(cost * cost),
        total(most_steps), total(most_steps * most_steps), total(most_cost), total(most_cost * most_cost)
    FROM bounded GROUP BY agent, held_out
"""


class Sample(NamedTuple):
    """One arm."""

    recovered: Share = Share(0, 0)
    steps: Mean = Mean(0, 0, 0)
    micro_usd: Mean = Mean(0, 0, 0)
    cut_short: int = 0
    most_waste: tuple[Mean, Mean] | None = None
    """Steps and cost, had each session that was cut short wasted as much as the agent's worst."""

    @property
    def size(self) -> int:
        return self.recovered.size

    def at_most(self) -> "Sample":
        """With every measure as high as the sessions that were cut short could have made it."""
        recovered = Share(self.size, self.recovered.hits + self.cut_short)
        return Sample(recovered, *self.most_waste or (self.steps, self.micro_usd))


def compare_hold_outs(scratch: Connection) -> list[Comparison]:
    """Of the episodes in the table `chosen`. The agents with the most sessions come first."""
    arms: defaultdict[str, list[Sample]] = defaultdict(lambda: [Sample(), Sample()])
    shares: dict[str, tuple[float | None, int]] = {}
    for agent, share, in_all, held_out, size, recovered, cut_short, *sums in scratch.execute(_ARMS):
        steps, cost, most_steps, most_cost = (Mean(size, *sums[n : n + 2]) for n in range(0, len(sums), 2))
        sample = Sample(Share(size, recovered), steps, cost, cut_short, (most_steps, most_cost))
        arms[agent][held_out], shares[agent] = sample, (share, in_all)
    agents = sorted(arms, key=lambda agent: -sum(sample.size for sample in arms[agent]))
    return [_noting_the_rest(compare(one, *arms[one]), *shares[one]) for one in agents[:_MOST_AGENTS]]


def _noting_the_rest(comparison: Comparison, share: float | None, in_all: int) -> Comparison:
    if not (rest := in_all - comparison.warned.sessions - comparison.held_out.sessions):
        return comparison
    note = (
        f" This is of the latest hold-out, {share}, and leaves out {plural(rest, 'session')} under another."
    )
    return comparison.model_copy(update={"conclusion": comparison.conclusion + note})


def compare(agent: str, warned: Sample, held_out: Sample) -> Comparison:
    recovered = steps = cost = None
    if min(warned.size, held_out.size) < FEWEST_SESSIONS:
        conclusion = (
            f"There are too few sessions with a loop to compare: {warned.size:,} warned and "
            f"{held_out.size:,} held out, where each needs {FEWEST_SESSIONS}."
        )
    else:
        recovered, steps, cost = shown = _allowing_for_cuts(warned, held_out, _CONFIDENCE)
        joint = _allowing_for_cuts(warned, held_out, _JOINT_CONFIDENCE)
        if not any(map(_sign, joint)) and any(map(_sign, _differences(warned, held_out, _JOINT_CONFIDENCE))):
            conclusion = (
                f"No conclusion: operators cut loops short in {warned.cut_short:,} warned and "
                f"{held_out.cut_short:,} held-out sessions, which could account for the difference."
            )
        else:
            conclusion = _conclude(shown, joint)
    return Comparison(
        agent=agent,
        warned=_arm(warned),
        held_out=_arm(held_out),
        recovered=recovered,
        steps=steps,
        cost_usd=cost,
        conclusion=conclusion,
    )


def _allowing_for_cuts(warned: Sample, held_out: Sample, confidence: float) -> list[Estimate]:
    cases = ((warned, held_out), (warned, held_out.at_most()), (warned.at_most(), held_out))
    return [
        Estimate(value=found[0].value, low=min(one.low for one in found), high=max(one.high for one in found))
        for found in zip(*(_differences(*case, confidence) for case in cases), strict=True)
    ]


def _differences(warned: Sample, held_out: Sample, confidence: float) -> list[Estimate]:
    return [
        newcombe(warned.recovered, held_out.recovered, confidence),
        welch(warned.steps, held_out.steps, confidence),
        _in_dollars(welch(warned.micro_usd, held_out.micro_usd, confidence)),
    ]


def _arm(sample: Sample) -> Arm:
    has_means = sample.size >= _FEWEST_FOR_A_MEAN
    return Arm(
        sessions=sample.size,
        cut_short=sample.cut_short,
        recovered=wilson(sample.recovered, _CONFIDENCE) if sample.size else None,
        steps=student(sample.steps, _CONFIDENCE) if has_means else None,
        cost_usd=_in_dollars(student(sample.micro_usd, _CONFIDENCE)) if has_means else None,
    )


def _in_dollars(micro_usd: Estimate) -> Estimate:
    return Estimate(**{name: amount / MICRO for name, amount in micro_usd})


def _conclude(shown: list[Estimate], joint: list[Estimate]) -> str:
    recovered, steps, cost = map(_sign, joint)
    effects = [
        (recovered, "recover more often", "recover less often"),
        (-steps, "waste fewer steps", "waste more steps"),
        (-cost, "waste less money", "waste more money"),
    ]
    better = _listed([words for sign, words, _ in effects if sign > 0])
    worse = _listed([words for sign, _, words in effects if sign < 0])
    if better and worse:
        return f"The effect of warnings is mixed: warned sessions {better}, but {worse}."
    if better or worse:
        return f"Warnings {'help' if better else 'harm'}: warned sessions {better or worse}."
    if any(map(_sign, shown)):
        return (
            "No difference is shown: an interval leaves out zero, but by too little for one of three tried."
        )
    return "No difference is shown, though there may be one within the intervals."


def _sign(difference: Estimate) -> int:
    return (difference.low > 0) - (difference.high < 0)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
