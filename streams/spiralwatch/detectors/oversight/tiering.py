"""Weighs a task, and draws up its first plan.

It cannot see stakes that the task does not spell out. Confidence falls as inputs are missing or disagree.
"""

from typing import Any, NamedTuple

from spiralwatch.model.events import SessionStart
from spiralwatch.model.pipeline import TIERS, Pipeline, ScopeEntry, Stakes, Tier
from spiralwatch.text.words import Utterance

_DOUBT = 0.15
_LEAST_CONFIDENCE = 0.1


class Assessment(NamedTuple):
    tier: Tier
    confidence: float
    rationale: str
    checkpoints: list[str]


def assess(event: SessionStart, task: Utterance, pipeline: Pipeline) -> Assessment:
    scope = event.scope or {}
    scores = {name: _score(entry, scope.get(name), scope) for name, entry in pipeline.scope.items()}
    known = [score for score in scores.values() if score is not None]
    levels: tuple[Stakes, ...] = ("high", "medium", "low")
    matched = [level for level in levels if task.says(getattr(pipeline.keywords, level))]
    stakes = matched[0] if matched else "medium"
    row = next(row for row in reversed(pipeline.tiers) if row.from_scope <= sum(known))
    tier: Tier = getattr(row, stakes)
    doubts = len(scores) - len(known) + (len(matched) != 1) + ({0, 2} <= set(known))

    plan = _hinted(tier, task, event.returning_user, pipeline)
    checkpoints, notes = _flagged(list(pipeline.plans[plan]), event.flags or [], pipeline)
    parts = ", ".join(f"{name} {'unknown' if score is None else score}" for name, score in scores.items())
    rationale = [
        f"The scope scores {sum(known)} ({parts})." if scores else "",
        f"The stakes are {stakes}."
        if matched
        else "The task does not show its stakes, so they count as medium.",
        f"Hints move the plan to that of {plan}." if plan != tier else "",
        *notes,
    ]
    confidence = round(max(_LEAST_CONFIDENCE, 1 - _DOUBT * doubts), 2)
    return Assessment(tier, confidence, " ".join(filter(None, rationale)), checkpoints)


def _score(entry: ScopeEntry, value: Any, scope: dict[str, Any]) -> int | None:
    if entry.top_if and scope.get(entry.top_if) is True:
        return 2
    if entry.words:
        words = [word.casefold() for word in entry.words]
        word = str(value).strip().casefold()
        return words.index(word) if word in words else None
    if isinstance(value, str) and value.isdecimal() and len(value) < 16:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return sum(value >= step for step in entry.steps or ())


def _hinted(tier: Tier, task: Utterance, returning_user: bool | None, pipeline: Pipeline) -> Tier:
    keywords = pipeline.keywords
    if tier == "high_stakes" or task.says(keywords.heaviest):
        return "high_stakes"
    moves = task.says(keywords.heavier) - task.says(keywords.lighter)
    moves += (returning_user is False) - (returning_user is True)
    return TIERS[max(0, TIERS.index(tier) + max(-1, min(1, moves)))]


def _flagged(checkpoints: list[str], names: list[str], pipeline: Pipeline) -> tuple[list[str], list[str]]:
    flags = {name: pipeline.flags[name] for name in names if name in pipeline.flags}
    notes = [f"Flags: {', '.join(flags)}."] if flags else []
    if len(flags) < len(set(names)):
        notes.append(f"An unknown flag was passed over; the flags are {', '.join(pipeline.flags)}.")
    if any(flag.full_auto for flag in flags.values()):
        return list(pipeline.required), notes
    return checkpoints + [stage for flag in flags.values() for stage in flag.add], notes
