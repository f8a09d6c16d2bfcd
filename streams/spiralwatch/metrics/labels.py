"""Label values: the known ones, and a cap on those that senders choose."""

from collections.abc import Callable
from typing import get_args

from spiralwatch.model.groups import GroupKind
from spiralwatch.model.signals import AnySignal, ClearReason, Mode, Severity
from spiralwatch.text.terminal import printable

MISSING_PARTS = ("args", "result", "both")
OTLP_SIGNALS = ("traces", "logs", "metrics")
SESSION_STATES = ("ended", "live", "halted")
GROUP_KINDS: tuple[str, ...] = get_args(GroupKind)
MODES: tuple[str, ...] = get_args(Mode)
OUTCOMES: tuple[str, ...] = get_args(ClearReason)
HISTORY_OUTCOMES = (*OUTCOMES, "open", "false_alarm", "silence")
SEVERITIES: tuple[str, ...] = get_args(Severity)
SIGNAL_TYPES: tuple[str, ...] = tuple(
    name for model in get_args(AnySignal) for name in get_args(model.model_fields["type"].annotation)
)

MAX_AGENTS = 50
MAX_AGENT_LENGTH = 64
NO_AGENT = "unknown"
OTHER_AGENTS = "other"


class AgentLabels:
    """The first MAX_AGENTS agents keep their names, and the rest share one. So do a label's values."""

    def __init__(self, on_new: Callable[[str], None]) -> None:
        self._on_new = on_new
        self._named: set[str] = set()
        on_new(NO_AGENT)
        on_new(OTHER_AGENTS)

    def label(self, agent: str | None) -> str:
        name = printable(agent or NO_AGENT)[:MAX_AGENT_LENGTH]
        if name in self._named or name in (NO_AGENT, OTHER_AGENTS):
            return name
        if len(self._named) >= MAX_AGENTS:
            return OTHER_AGENTS
        self._named.add(name)
        self._on_new(name)
        return name
