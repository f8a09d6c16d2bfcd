"""What an operator has set as a limit. Neither a broad mute nor a hold-out takes that away."""

from spiralwatch.core.session import Session
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Mode

LIMITS = frozenset({"BUDGET", "HARD_LIMIT", "CHECKPOINT_SKIPPED", "QUALITY_FLOOR"})


def mode_of(session: Session, policy: Policy) -> Mode:
    """A held-out session is only observed until it reaches a limit, and never in a pipeline."""
    mode = policy.mode_for(session.agent, session.id)
    if mode == "observe" and (session.progress or not LIMITS.isdisjoint(session.pattern_counts)):
        return policy.mode_for(session.agent)
    return mode
