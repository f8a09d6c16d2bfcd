"""Advice to an exploration that goes on."""

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.exploration.walk import Stride
from spiralwatch.model.thresholds import Profile


def _revisit(stride: Stride, _profile: Profile) -> Finding | None:
    if stride.walk.returns_running != 1:
        return None
    summary = "This node was visited before. It may be central, but another branch would bring more."
    return Proposal(summary, {"node": stride.walk.log[-1].node}, action="take_another_branch")


def _breadth_exceeded(stride: Stride, _profile: Profile) -> Finding | None:
    breadth, limit = stride.event.breadth, stride.walk.breadth_limit
    if breadth is None or limit is None or breadth <= limit:
        return None
    summary = f"This level has {breadth} branches, and the limit is {limit}."
    return Proposal(summary, {"breadth": breadth, "limit": limit}, action="narrow")


def _budget_near(stride: Stride, profile: Profile) -> Finding | None:
    used, limit = stride.walk.tokens, stride.budget
    if stride.walk.told_budget_near or round(used / limit, 9) < profile.budget_near_share:
        return None
    summary = f"The exploration has used {used:,} of its {limit:,} tokens."
    return Proposal(
        summary, {"measure": "exploration_tokens", "used": used, "limit": limit}, action="wrap_up"
    )


NUDGES = (
    Detector(
        pattern="revisit",
        finds="A step returns to a visited `node`.",
        example="The path is a, b, a.",
        thresholds=(),
        false_alarms="Backtracking that is reported as a step.",
        check=_revisit,
    ),
    Detector(
        pattern="breadth_exceeded",
        finds="`breadth` is over the limit of the mode and preset.",
        example="A standard `association` follows four branches.",
        thresholds=(),
        false_alarms="`breadth` counts the branches seen, not those followed.",
        check=_breadth_exceeded,
    ),
    Detector(
        pattern="budget_near",
        finds="A mode of exploration has used most of its tokens. A session's own budget gives this "
        "advice too.",
        example="1,650 of 2,000 tokens are used.",
        thresholds=("exploration_tokens", "budget_near_share"),
        false_alarms="As for `budget`.",
        check=_budget_near,
    ),
)
