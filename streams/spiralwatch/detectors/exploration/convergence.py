"""Reasons for an exploration to stop. The first that holds, in the order of `REASONS`, wins."""

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.exploration.walk import Stride
from spiralwatch.model.thresholds import Profile


def _goal_met(stride: Stride, _profile: Profile) -> Finding | None:
    if not stride.event.goal_met:
        return None
    return Proposal("The goal has been met.", {}, options=("Report what was found.",))


def _insight(stride: Stride, _profile: Profile) -> Finding | None:
    if not stride.has_insight:
        return None
    return Proposal("An insight has been reached.", {}, options=("Test the insight, and act on it.",))


def _contradiction(stride: Stride, _profile: Profile) -> Finding | None:
    if not stride.has_contradiction:
        return None
    claim = f"`{stride.disputed_claim}`" if stride.disputed_claim else "a claim"
    branches = tuple(f"Explore the branch in which {claim} is {truth}." for truth in ("true", "false"))
    return Proposal(f"It has been asserted that {claim} is both true and false.", {}, options=branches)


def _saturation(stride: Stride, profile: Profile) -> Finding | None:
    walk, span = stride.walk, profile.saturation_steps
    rows = walk.log[-span:]
    new, total = sum(row.new_concepts for row in rows), sum(row.concepts for row in rows)
    measured = walk.steps_since_opened >= span and all(row.concepts for row in rows)
    if measured and new / total < profile.saturation_new_share:
        summary = f"Only {new} of the {total} concepts in the last {span} steps were new."
    elif walk.returns_running >= span:
        summary = f"The last {span} steps all returned to visited nodes."
    else:
        return None
    return Proposal(summary, {}, options=("Sum up what was found, or take a new angle.",))


def _budget(stride: Stride, _profile: Profile) -> Finding | None:
    if stride.walk.tokens < stride.budget:
        return None
    summary = f"The exploration has used {stride.walk.tokens:,} of its {stride.budget:,} tokens."
    return Proposal(summary, {}, options=("Sum up what was found, or ask to keep going.",))


def _depth_limit(stride: Stride, _profile: Profile) -> Finding | None:
    if (stride.event.depth or 0) < stride.walk.depth_limit:
        return None
    summary = f"The exploration has reached its depth limit of {stride.walk.depth_limit}."
    return Proposal(summary, {}, options=("Sum up what was found, or ask to go deeper.",))


REASONS = (
    Detector(
        pattern="goal_met",
        finds="The agent says that the exploration's goal is met.",
        example="A step has `goal_met` true.",
        thresholds=(),
        false_alarms="It is the agent's own word.",
        check=_goal_met,
    ),
    Detector(
        pattern="insight",
        finds="A step gives an `insight`, or its `text` announces one.",
        example='"This explains why the cache is cold."',
        thresholds=(),
        false_alarms="The phrase is a figure of speech.",
        check=_insight,
    ),
    Detector(
        pattern="contradiction",
        finds="A claim is asserted both true and false. The next steps are one branch for each.",
        example="`prices rise` is true at one step, and `Prices rise.` is false at another.",
        thresholds=(),
        false_alarms="The agent has rightly changed its mind.",
        check=_contradiction,
    ),
    Detector(
        pattern="saturation",
        finds="Few of the latest concepts are new, or step after step returns to visited nodes.",
        example="Three steps name the same five concepts as the first.",
        thresholds=("saturation_steps", "saturation_new_share"),
        false_alarms="`concepts` holds all that has been found so far, not this step's.",
        check=_saturation,
    ),
    Detector(
        pattern="budget",
        finds="A mode of exploration has used its tokens.",
        example="Four steps of 550 tokens each.",
        thresholds=("exploration_tokens", "ultrathink_budget_factor"),
        false_alarms="`tokens` holds a running total, not this step's.",
        check=_budget,
    ),
    Detector(
        pattern="depth_limit",
        finds="`depth` has reached the limit of the mode and preset. Under `ultrathink`, integration makes "
        "several passes first, each announced by the advice `next_pass`.",
        example="A standard `association` reaches its second hop.",
        thresholds=("ultrathink_passes",),
        false_alarms="Other branches at the last level are still to be seen: answer `broader`.",
        check=_depth_limit,
    ),
)
