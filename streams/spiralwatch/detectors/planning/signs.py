"""Signs in a person's replies that it is time to stop planning. A message's `tags` can name any of them."""

from collections.abc import Callable

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.planning.replies import Reply
from spiralwatch.model.thresholds import PatternName, Profile


def _sign(
    reason: PatternName,
    action: str,
    seen: str,
    holds: Callable[[Reply, Profile], object],
    example: str,
    false_alarms: str,
    thresholds: tuple[str, ...] = (),
) -> Detector[Reply, Profile]:
    def check(reply: Reply, profile: Profile) -> Finding | None:
        tagged = reason in reply.tags
        return Proposal(seen, {"tagged": tagged}, action=action) if tagged or holds(reply, profile) else None

    return Detector(
        pattern=reason,
        finds=f"{seen} The action is `{action}`.",
        example=example,
        thresholds=thresholds,
        false_alarms=false_alarms,
        check=check,
    )


def every(count: int, times: int) -> bool:
    """True at each multiple, so that a run that goes on is not reported at every reply."""
    return count > 0 and count % times == 0


SIGNS = (
    _sign(
        "user_satisfied",
        "finalise",
        "The person has said that it is good enough, or to move on.",
        lambda reply, _: reply.satisfied,
        example='"Good enough, ship it!"',
        false_alarms="Sarcasm, or approval of one part only.",
    ),
    _sign(
        "user_defers",
        "finalise_with_caveat",
        "The person has said that the rest can be fixed later.",
        lambda reply, _: reply.said.says(reply.book.user_defers),
        example='"I\'ll fix the wording later."',
        false_alarms="One detail is put off while the rest still matters.",
    ),
    _sign(
        "decision_fatigue",
        "reduce_options",
        "The person keeps picking the first option.",
        lambda reply, profile: (
            reply.choice and every(reply.replies.first_choices_running, profile.max_first_choices)
        ),
        example="Three replies running have `choice` 1.",
        false_alarms="The best option is always listed first.",
        thresholds=("max_first_choices",),
    ),
    _sign(
        "disengaged",
        "check_in",
        "The person's replies have become bare acknowledgements.",
        lambda reply, profile: every(reply.replies.bare_running, profile.max_bare_replies),
        example='"ok", "Fine.", "sure"',
        false_alarms="A run of yes-or-no questions.",
        thresholds=("max_bare_replies",),
    ),
    _sign(
        "long_pause",
        "wait",
        "The person took a long time to reply.",
        lambda reply, profile: reply.pause_ms > profile.long_pause_minutes * 60_000,
        example="A reply comes 25 minutes after the event before it.",
        false_alarms="They were reading a long draft.",
        thresholds=("long_pause_minutes",),
    ),
    _sign(
        "task_switch",
        "offer_pause",
        "The person has changed the subject.",
        lambda reply, _: reply.said.says(reply.book.task_switch),
        example='"Unrelated question: why is the build red?"',
        false_alarms="An aside that takes one line to answer.",
    ),
    _sign(
        "repeated_feedback",
        "clarify",
        "The person has given this feedback before.",
        lambda reply, _: reply.feedback and any(map(reply.feedback.repeats, reply.earlier_feedback)),
        example='"The intro is too long", and later "The intro is still too long!"',
        false_alarms="The same words, about two different sections.",
    ),
    _sign(
        "contradictory_feedback",
        "reclarify_requirements",
        "The person has asked for the opposite of earlier feedback.",
        lambda reply, _: reply.feedback and any(map(reply.feedback.contradicts, reply.earlier_feedback)),
        example='"Make the intro shorter", and later "Make the intro longer".',
        false_alarms="A correction of a change that went too far.",
    ),
    _sign(
        "revert_requested",
        "revert_and_finalise",
        "The person has asked for an earlier version back.",
        lambda reply, _: reply.said.says(reply.book.revert_requested),
        example='"Go back to the previous version."',
        false_alarms="The plan itself is about reverting something.",
    ),
)
