"""Habits of conversation that keep planning from ending."""

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.planning.replies import Reply
from spiralwatch.detectors.planning.signs import every
from spiralwatch.model.thresholds import Profile


def _politeness_loop(reply: Reply, profile: Profile) -> Finding | None:
    count = reply.replies.better_buts
    if not reply.wants_more or not every(count, profile.max_polite_requests):
        return None
    summary = f"{count} replies have praised the work and asked for one more thing."
    return Finding(summary, {"count": count}, "Ask whether to finalise.")


def _analysis_paralysis(reply: Reply, profile: Profile) -> Finding | None:
    count = reply.replies.undecided
    if not every(count, profile.max_undecided_replies):
        return None
    summary = f"{count} replies in the approaches phase have chosen no option."
    return Finding(summary, {"count": count}, "Recommend one option, and set a deadline.")


POLITENESS_LOOP = Detector(
    pattern="POLITENESS_LOOP",
    finds="Reply after reply praises the work and asks for one more thing.",
    example='"That\'s better, but could you also cover refunds?", three times over.',
    thresholds=("max_polite_requests",),
    false_alarms="A polite person with a real list.",
    check=_politeness_loop,
)
ANALYSIS_PARALYSIS = Detector(
    pattern="ANALYSIS_PARALYSIS",
    finds="Reply after reply in the `approaches` phase has no `choice`.",
    example="Three replies ask about the options, and none picks one.",
    thresholds=("max_undecided_replies",),
    false_alarms="The sender does not fill in `choice`.",
    check=_analysis_paralysis,
)
