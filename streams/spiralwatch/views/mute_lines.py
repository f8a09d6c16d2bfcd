"""The commands that would keep a false alarm from coming back."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spiralwatch.core.limits import LIMITS
from spiralwatch.model.events import Control
from spiralwatch.model.signals import Alert, Signal, group_of
from spiralwatch.text.terminal import printable

_LONGEST_REASON = 500
_CUT_OR_MASKED = re.compile(r"\*\*\*[a-p]*|…$|[\r\n]")


def mute_lines(commands: Sequence[Control], signals: Iterable[Signal], place: Sequence[str]) -> Iterator[str]:
    """`signals` are oldest first, and `place` holds the flags that name the fleet."""
    alerts: defaultdict[str, list[Alert]] = defaultdict(list)
    for signal in signals:
        if isinstance(signal, Alert):
            alerts[group_of(signal) or signal.session_id].append(signal)
    reasons = {
        matchers: printable(command.note or f"false alarm in {command.session_id}")[:_LONGEST_REASON]
        for command in commands
        for matchers in _matchers(_of_episode(alerts[command.session_id], command.episode_id))
    }
    for matchers, reason in reasons.items():
        yield shlex.join(["spiralwatch", "mute", "add", *matchers, "--for", "7d", "--reason", reason, *place])


def _of_episode(alerts: list[Alert], episode_id: str | None) -> list[Alert]:
    """Of the latest episode, if none is named. The latest alert may have stood alone."""
    if alerts and (episode_id := episode_id or alerts[-1].episode_id):
        return [alert for alert in alerts if alert.episode_id == episode_id]
    return alerts[-1:]


def _matchers(alerts: list[Alert]) -> Iterator[tuple[str, ...]]:
    for alert in alerts:
        agent = ("--agent", alert.agent) if alert.agent else ()
        tool = ("--tool", alert.cause.tool, *_text(alert, alert.cause.tool)) if alert.cause else ()
        # A pattern alone would mute the whole fleet, and a name with escapes in it would match nothing.
        if (agent or tool) and all(map(str.isprintable, agent + tool)):
            patterns = (match.pattern for match in alert.patterns if match.pattern not in LIMITS)
            yield from ((*agent, "--pattern", pattern, *tool) for pattern in patterns)


def _text(alert: Alert, tool: str) -> tuple[str, ...]:
    """The longest stretch of the call that the alert has whole. Without it, a mute hides all of a shell."""
    calls = (match.evidence.get("args") for match in alert.patterns if match.evidence.get("tool") == tool)
    pieces = [piece.strip() for piece in _CUT_OR_MASKED.split(next(filter(None, calls), ""))]
    text = max(filter(str.isprintable, pieces), key=len, default="")
    return ("--text", text) if text else ()
