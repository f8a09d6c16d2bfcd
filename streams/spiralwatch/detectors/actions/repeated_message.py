from itertools import takewhile

from spiralwatch.detectors.actions.talk import LatestRemark, Remark
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.fingerprint.speech import chant_repeats
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestRemark, profile: Profile) -> Finding | None:
    remark = latest.remarks[-1]
    if remark.own and (count := chant_repeats(latest.text, profile.max_phrase_repeats)):
        return _finding(f"One reply says the same phrase {count} times.", "chant", count, remark)
    if len(latest.remarks) == 1:
        return None
    bare = list(takewhile(lambda earlier: earlier.bare, reversed(latest.remarks)))
    if len(bare) >= profile.max_acknowledgements and not all(earlier.own for earlier in bare):
        summary = f"Agents have traded {len(bare)} messages that say nothing new."
        return _finding(summary, "acknowledgements", len(bare), bare[-1])
    alike = [earlier for earlier in latest.remarks if earlier.own and earlier.is_like(remark)]
    if remark.own and len(alike) >= profile.max_message_repeats:
        summary = f"Nearly the same reply was given {len(alike)} times, with no action between."
        return _finding(summary, "replies", len(alike), alike[0])
    return None


def _finding(summary: str, kind: str, count: int, first: Remark) -> Finding:
    return Finding(summary, {"kind": kind, "count": count}, "Take an action, or finish.", first.before)


REPEATED_MESSAGE = Detector(
    pattern="REPEATED_MESSAGE",
    finds="The agent gives nearly the same reply again and again with no action between, one reply turns "
    "into a chant, or agents trade bare acknowledgements.",
    example='"I will now examine the configuration file" is said four times, and no tool is called.',
    thresholds=("max_message_repeats", "max_phrase_repeats", "max_acknowledgements"),
    false_alarms="An agent whose job is to answer other agents with a fixed sentence. "
    "Repetitive text that was asked for, outside a code block.",
    check=_check,
)
