"""Patterns in tool calls and messages."""

from spiralwatch.detectors.actions.budget import BUDGET
from spiralwatch.detectors.actions.cycle import CYCLE
from spiralwatch.detectors.actions.repeated_action import REPEATED_ACTION
from spiralwatch.detectors.actions.repeated_attempt import REPEATED_ATTEMPT
from spiralwatch.detectors.actions.repeated_message import REPEATED_MESSAGE
from spiralwatch.detectors.actions.same_error import SAME_ERROR
from spiralwatch.detectors.actions.stagnation import STAGNATION
from spiralwatch.detectors.actions.stalled_wait import STALLED_WAIT

ON_ACTION = (
    REPEATED_ACTION,
    REPEATED_ATTEMPT,
    CYCLE,
    SAME_ERROR,
    STAGNATION,
)
ON_WAIT = (STALLED_WAIT,)
ON_MESSAGE = (REPEATED_MESSAGE,)
ON_SPENDING = (BUDGET,)
