"""What an episode of tool calls turns on, in terms that are the same in every session."""

from collections import Counter

from spiralwatch.core.episode import Episode
from spiralwatch.core.session import Session
from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.failure import last_complaint
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Cause
from spiralwatch.text.shortener import ends

_EXAMPLE_LENGTH = 160
_MOST_MASKED_BYTES = 16 * 1024  # far more than the ends that a complaint is looked for in
_FAILING_SHARE = 1 / 3  # as in a round of edit, read and a failing test


def cause_of(session: Session, episode: Episode, call: Fingerprint, policy: Policy) -> Cause:
    """`call` is the latest, and the last of the session's trail."""
    latest = session.trail[-1]
    if call.failed:
        return failure_cause(latest, call.failure_kind, policy, _complaint(call, policy))
    steps = [step for step in session.window.steps if step.before.steps >= episode.since.steps]
    excerpts = {excerpt.step: excerpt for excerpt in session.trail if excerpt.failed}
    failures = [(step.failure_kind, excerpts.get(step.before.steps + 1)) for step in steps if step.failed]
    if failures and len(failures) >= _FAILING_SHARE * len(steps):
        [(kind, _)] = Counter(kind for kind, _ in failures).most_common(1)
        if shown := [excerpt for own, excerpt in failures if excerpt and own == kind]:
            return failure_cause(shown[-1], kind, policy)
    return Cause(tool=latest.mask().tool, failure=None, example=latest.args if policy.excerpts else None)


def failure_cause(call: CallExcerpt, kind: int, policy: Policy, complaint: str | None = None) -> Cause:
    example = complaint or call.mask().result
    return Cause(tool=call.mask().tool, failure=f"{kind:08x}", example=example if policy.excerpts else None)


def _complaint(call: Fingerprint, policy: Policy) -> str | None:
    """It is masked among its neighbours, since the line before may be what shows a secret to be one."""
    if not policy.excerpts:
        return None
    masker, text = policy.masking.masker(), ends(call.result_text, _MOST_MASKED_BYTES, b"\n")
    line = last_complaint(masker.text(text.decode(errors="replace")))
    return line and masker.excerpt(line.strip(), _EXAMPLE_LENGTH)
