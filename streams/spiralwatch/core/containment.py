"""Wraps a plug-in's check, so that the core can run it as it runs its own.

Its state is opened before each event and stored after it, so a restart changes nothing. Its finding is
checked and masked. A fault is raised to `EventContext.detect`, and costs the plug-in its state.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import msgspec
import orjson

from spiralwatch.core import wording
from spiralwatch.core.faults import PlugInFault
from spiralwatch.detectors.base import Detector, Finding, Observation, gist
from spiralwatch.detectors.meter import Meter
from spiralwatch.detectors.plug_ins import PlugIn
from spiralwatch.model.events import Iteration, Message, ToolAction
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Severity
from spiralwatch.model.thresholds import Profile
from spiralwatch.text.secrets import Masker
from spiralwatch.text.terminal import printable

MOST_STATE_BYTES = 4000
MOST_EVIDENCE_BYTES = 4000
MOST_SENTENCE_LENGTH = 500


class StateTooLarge(PlugInFault):
    pass


class UnstorableState(PlugInFault):
    pass


class InvalidFinding(PlugInFault):
    pass


class Occasion(NamedTuple):
    """One event, as all plug-ins are given it."""

    event: ToolAction | Message | Iteration
    before: Meter
    failed: bool
    states: dict[str, bytes]


Contained = Detector[Occasion, Profile]


def contain(plug_in: PlugIn, policy: Policy) -> Contained:
    detector, name = plug_in.detector, plug_in.detector.pattern
    # A check is given the profile and not its name. The engine keeps the policy, and so these, alive.
    thresholds = {id(policy.profiles[title]): limits for title, limits in plug_in.thresholds.items()}
    decoder = msgspec.msgpack.Decoder(detector.state)

    def check(occasion: Occasion, profile: Profile) -> Finding | None:
        event, before, failed, states = occasion
        if not isinstance(event, detector.watches):
            return None
        stored = states.pop(name, b"")
        state = detector.state and _open(stored, decoder)
        seen = Observation(event=event, state=state, mark=before, failed=failed)
        try:
            finding = detector.check(seen, thresholds[id(profile)])
        except SystemExit as error:
            raise RuntimeError("a check may not end the process").with_traceback(
                error.__traceback__
            ) from None
        if finding is not None:
            finding = _vetted(finding, before, policy.masking.masker())
            finding = finding if policy.excerpts else _without_excerpts(finding, detector)
        if detector.state:
            states[name] = _store(state, stored, decoder)
        return finding

    return replace(detector, check=check)


def only_of(detectors: Sequence[Contained], states: dict[str, bytes] | None) -> dict[str, bytes]:
    """The states that belong to these."""
    states = states or {}
    return {one.pattern: states[one.pattern] for one in detectors if one.pattern in states}


def _open(stored: bytes, decoder: "msgspec.msgpack.Decoder[Any]") -> Any:
    if stored:
        with suppress(msgspec.DecodeError):  # another version of the plug-in wrote it
            return decoder.decode(stored)
    return decoder.type()


def _store(state: Any, earlier: bytes, decoder: "msgspec.msgpack.Decoder[Any]") -> bytes:
    try:
        stored = msgspec.msgpack.encode(state)
        if stored != earlier and len(stored) <= MOST_STATE_BYTES:
            decoder.decode(stored)  # or a value of the wrong type would wipe the state in silence
    except Exception as error:
        field = re.search(r" at `\$\.(\w+)", str(error))  # the rest of msgspec's text may quote a value
        what = f"the field `{field[1]}`" if field else "a field"
        raise UnstorableState(f"{what} of the state holds what its annotation does not allow") from error
    if len(stored) > MOST_STATE_BYTES:
        raise StateTooLarge(f"state is at most {MOST_STATE_BYTES} bytes")
    return stored


def _vetted(finding: object, before: Meter, mask: Masker) -> Finding:
    """A copy of plain values, masked."""
    if not isinstance(finding, Finding):
        raise InvalidFinding("a check returns a Finding or None")
    if finding.severity not in get_args(Severity):
        raise InvalidFinding("the severity is warning or critical")
    return Finding(
        summary=_sentence(finding.summary, mask),
        evidence=_evidence(finding.evidence, mask),
        constraint=_sentence(finding.constraint or wording.PLAIN_CONSTRAINT, mask),
        since=_since(finding.since, before),
        severity="critical" if finding.severity == "critical" else "warning",
        blameless=bool(finding.blameless),
    )


def _sentence(text: object, mask: Masker) -> str:
    if not (isinstance(text, str) and 0 < len(text) <= MOST_SENTENCE_LENGTH):
        raise InvalidFinding(f"a summary or constraint is text of 1 to {MOST_SENTENCE_LENGTH} characters")
    # Escapes are longer than what they stand for. The slice also makes a plain `str` of a subclass.
    return printable(mask.text(text))[:MOST_SENTENCE_LENGTH]


def _evidence(evidence: object, mask: Masker) -> dict[str, Any]:
    if not (isinstance(evidence, dict) and all(isinstance(key, str) and key for key in evidence)):
        raise InvalidFinding("evidence is a dict, by name")
    try:
        encoded = orjson.dumps(evidence)
    except TypeError as error:
        raise InvalidFinding("evidence is JSON") from error
    if len(encoded) > MOST_EVIDENCE_BYTES:
        raise InvalidFinding(f"evidence is at most {MOST_EVIDENCE_BYTES} bytes")
    masked: dict[str, Any] = mask(orjson.loads(encoded))
    return masked


def _since(mark: object, before: Meter) -> Meter:
    if mark is None:
        return before
    if not isinstance(mark, Meter):
        raise InvalidFinding("`since` is the mark of an observation")
    # Iterations have a meter of their own, and a mark from the other one must not make waste negative.
    readings = zip(msgspec.structs.astuple(mark), msgspec.structs.astuple(before), strict=True)
    return Meter(*(max(0, min(int(then), now)) for then, now in readings))


def _without_excerpts(finding: Finding, detector: Detector[Any, Any]) -> Finding:
    """Any of its text may quote the event, so only numbers and the detector's fixed words are kept."""
    numbers = {
        key: value
        for key, value in finding.evidence.items()
        if key.isidentifier() and isinstance(value, int | float)
    }
    summary = printable(gist(detector))[:MOST_SENTENCE_LENGTH]
    return replace(finding, summary=summary, evidence=numbers, constraint=wording.PLAIN_CONSTRAINT)
