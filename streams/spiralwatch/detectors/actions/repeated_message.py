from itertools import takewhile

from spiralwatch.detectors.actions.talk import LatestRemark
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.speech import chant_repeats
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestRemark, profile: Profile) -> Finding | None:
    if latest.remarks and (finding := _repetition(latest, profile)):
        return finding
    if (streak := latest.compactions) and streak.count >= profile.max_message_repeats:
        summary = f"The context was compacted {streak.count} times, with no action between."
        return _finding(summary, "compactions", streak.count, streak.since)
    if (streak := latest.idle) and streak.count >= profile.max_idle_turns:
        summary = f"{streak.count} automatic turns brought no action and nothing new."
        return _finding(summary, "idle_turns", streak.count, streak.since)
    return None


def _repetition(latest: LatestRemark, profile: Profile) -> Finding | None:
    remark = latest.remarks[-1]
    if remark.own and (count := chant_repeats(latest.text, profile.max_phrase_repeats)):
        return _finding(f"One reply says the same phrase {count} times.", "chant", count, remark.before)
    if len(latest.remarks) == 1:
        return None
    bare = list(takewhile(lambda earlier: earlier.bare, reversed(latest.remarks)))
    if len(bare) >= profile.max_acknowledgements and not all(earlier.own for earlier in bare):
        summary = f"Agents have traded {len(bare)} messages that say nothing new."
        return _finding(summary, "acknowledgements", len(bare), bare[-1].before)
    alike = [earlier for earlier in latest.remarks if earlier.own and earlier.is_like(remark)]
    if remark.own and len(alike) >= profile.max_message_repeats:
        reply = "Nearly the same reply" if latest.text.strip() else "An empty reply"
        summary = f"{reply} was given {len(alike)} times, with no action between."
        return _finding(summary, "replies", len(alike), alike[0].before)
    return None


def _finding(summary: str, kind: str, count: int, since: Meter) -> Finding:
    return Finding(summary, {"kind": kind, "count": count}, "Take an action, or finish.", since)


REPEATED_MESSAGE = Detector(
    pattern="REPEATED_MESSAGE",
    finds="The agent talks in circles, with no tool call between. "
    "It gives nearly the same reply or an empty one again and again, "
    "its context is compacted again and again, or it is continued automatically turn after turn with "
    "nothing new said on either side. Also one reply that turns into a chant, in a fixed order or not, "
    "and agents that trade bare acknowledgements.",
    example='"I will now examine the configuration file" is said four times, and no tool is called.',
    thresholds=("max_message_repeats", "max_idle_turns", "max_phrase_repeats", "max_acknowledgements"),
    false_alarms="An agent whose job is to answer other agents with a fixed sentence, or to write one short "
    "piece each time it is told to continue. Repetitive text that was asked for, outside a code block.",
    check=_check,
)
