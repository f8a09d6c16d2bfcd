"""spiralwatch catches AI agents going round in circles.

The names here, and `SpiralWatch` and `SpiralStopped` in `spiralwatch.client.adapters`, are the public
Python API. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spiralwatch.client.guard import Guard as Guard
    from spiralwatch.client.pool import Guards as Guards
    from spiralwatch.core.verdict import Verdict as Verdict
    from spiralwatch.detectors.base import Detector as Detector
    from spiralwatch.detectors.base import Finding as Finding
    from spiralwatch.detectors.base import Mark as Mark
    from spiralwatch.detectors.base import Observation as Observation
    from spiralwatch.formats.policy_file import PolicyError as PolicyError
    from spiralwatch.formats.policy_file import load_policy as load_policy
    from spiralwatch.kafka.sender import EventSender as EventSender
    from spiralwatch.kafka.settings import KafkaSettings as KafkaSettings
    from spiralwatch.model.codec import InvalidEvent as InvalidEvent
    from spiralwatch.model.codec import decode_signal as decode_signal
    from spiralwatch.model.codec import parse_event as parse_event
    from spiralwatch.model.events import Iteration as Iteration
    from spiralwatch.model.events import Message as Message
    from spiralwatch.model.events import ToolAction as ToolAction
    from spiralwatch.model.policy import Policy as Policy
    from spiralwatch.model.thresholds import Thresholds as Thresholds

_HOMES = {
    "Detector": "detectors.base",
    "EventSender": "kafka.sender",
    "Finding": "detectors.base",
    "Guard": "client.guard",
    "Guards": "client.pool",
    "InvalidEvent": "model.codec",
    "Iteration": "model.events",
    "KafkaSettings": "kafka.settings",
    "Mark": "detectors.base",
    "Message": "model.events",
    "Observation": "detectors.base",
    "Policy": "model.policy",
    "PolicyError": "formats.policy_file",
    "Thresholds": "model.thresholds",
    "ToolAction": "model.events",
    "Verdict": "core.verdict",
    "decode_signal": "model.codec",
    "load_policy": "formats.policy_file",
    "parse_event": "model.codec",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without loading the models."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
