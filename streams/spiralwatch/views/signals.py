"""Signals for people to read. Outside text is appended as plain, printable text, and is never markup."""

import shlex
from datetime import UTC

from rich.console import Console
from rich.text import Text

from spiralwatch.model.groups import is_address, kind_and_name
from spiralwatch.model.signals import (
    TOP_LEVEL,
    Advice,
    Alert,
    CheckPassed,
    GroupSummary,
    RecentStep,
    Signal,
    SpiralCleared,
    Wasted,
    group_of,
    is_silence,
)
from spiralwatch.text.quantities import describe_cost, plural
from spiralwatch.text.terminal import printable

SEVERITY_STYLES = {"warning": "bold yellow", "critical": "bold red"}

_BADGES = {
    "spiral_warning": ("WARNING", SEVERITY_STYLES["warning"]),
    "spiral_critical": ("CRITICAL", SEVERITY_STYLES["critical"]),
    "spiral_cleared": ("CLEARED", "bold green"),
    "spiral_check_passed": ("passed", "green"),
    "checkpoint_plan": ("PLAN", "bold cyan"),
    "checkpoint_required": ("APPROVE?", "bold cyan"),
}
_MARGIN = " " * 9
_INDENT = "\n" + _MARGIN
_NO_TIME = "no time "  # as wide as a clock
_STEP_WIDTH = 140
_MEMBERS_LISTED = 10


def render_signal(signal: Signal) -> Text:
    """A headline, and below an alert its evidence and what to do."""
    badge, style = _BADGES.get(signal.type, (signal.type.upper(), "bold cyan"))
    if isinstance(signal, SpiralCleared) and signal.reason == "expired":  # nothing was fixed
        badge, style = "EXPIRED", "bold magenta"
    if isinstance(signal, SpiralCleared) and signal.false_alarm:
        badge, style = "FALSE", "bold blue"
    text = Text()
    text.append(_clock(signal), "dim")
    text.append(f" {badge:<8} ", style)
    text.append(describe_subject(group_of(signal) or signal.session_id), "bold")
    if signal.agent and not group_of(signal):  # whose members may be of several
        text.append(f" ({printable(signal.agent)})", "dim")
    if signal.mode == "observe":
        text.append(" observed only", "dim italic")

    if isinstance(signal, Alert):
        _append_alert(text, signal, style)
    elif isinstance(signal, SpiralCleared) and signal.false_alarm:
        text.append("  an operator called it a false alarm; nothing counts as wasted")
    elif isinstance(signal, SpiralCleared):
        waste = f"{signal.reason}; wasted {describe_waste(signal.wasted)}"
        text.append(printable(f"  {signal.message if signal.wasted == Wasted() else waste}"))
    elif isinstance(signal, CheckPassed):
        text.append(f"  iteration {signal.iteration}")
    else:
        if isinstance(signal, Advice):
            text.append(printable(f"  {signal.reason}: {signal.action}"))
        text.append(_INDENT + printable(signal.message))
        if isinstance(signal, Advice) and (note := signal.details.get("note")):
            by = signal.details.get("by")
            text.append(_INDENT + printable(f"note{f' from {by}' if by else ''}: {note}"), "italic")
    return text


def print_signal(console: Console, signal: Signal) -> None:
    """Print it so that lines too long for the screen wrap clear of the clock."""
    headline, *details = render_signal(signal).split()
    console.print(headline)
    for detail in details:
        for line in detail[len(_MARGIN) :].wrap(console, max(20, console.width - len(_MARGIN))):
            console.print(Text(_MARGIN) + line, soft_wrap=True)
    console.print()


def describe_subject(session_id: str, noun: str = "") -> str:
    """Such as "task coder/nightly" for a group's address. `noun` goes before a session's id."""
    return printable(" ".join(kind_and_name(session_id)) if is_address(session_id) else noun + session_id)


def describe_members(group: GroupSummary) -> str:
    names = [member.session_id for member in group.members]
    more = f" and {len(names) - _MEMBERS_LISTED} more" if names[_MEMBERS_LISTED:] else ""
    return printable(f"members: {', '.join(names[:_MEMBERS_LISTED])}{more}")


def describe_waste(wasted: Wasted) -> str:
    """Such as "7 steps, 3m 20s, 41,200 tokens, $0.16". What was not reported is left out."""
    parts = [plural(wasted.steps, "step")]
    if wasted.time_ms >= 1000:
        parts.append(describe_duration(wasted.time_ms // 1000))
    if wasted.tokens:
        parts.append(plural(wasted.tokens, "token"))
    if cost := describe_cost(wasted.cost_usd, wasted.unpriced_tokens):
        parts.append(cost)
    return ", ".join(parts)


def _append_alert(text: Text, alert: Alert, style: str) -> None:
    if alert.group:
        text.append(f"  {plural(alert.group.sessions, 'session')}")
    else:
        text.append(f"  {'after ' if is_silence(alert) else ''}step {alert.step}")
    for match in alert.patterns:
        text.append(_INDENT)
        text.append(printable(match.pattern), SEVERITY_STYLES[match.severity])
        text.append(f"  {printable(match.summary)}")
    if alert.group:
        text.append(_INDENT + describe_members(alert.group), "dim")
    if alert.recent_steps and alert.recent_steps[-1].tool != "iteration":
        text.append(_INDENT + _describe_step(alert.recent_steps[-1]), "dim")
    text.append(_INDENT)
    is_halted = alert.recommendation.action == "halt"
    text.append("already halted" if is_halted else printable(alert.recommendation.action), style)
    if alert.group:
        text.append(f"; wasted {describe_waste(alert.wasted)} in all")
    elif not is_silence(alert):
        text.append(f" at level {alert.commitment_level} of {TOP_LEVEL}")
        text.append(f"; wasted {describe_waste(alert.wasted)}")
    if options := [one for one in alert.recommendation.options if not (is_halted and one == "halt")]:
        whom = f" {shlex.quote(alert.group.address)}" if alert.group else ""
        text.append(printable(f"; answer{whom} with {' | '.join(options)}"), "dim")


def _describe_step(step: RecentStep) -> str:
    call = " ".join(filter(None, (step.tool, step.args, step.result and f"-> {step.result}")))
    line = printable(f"last: {call}")
    return line if len(line) <= _STEP_WIDTH else line[: _STEP_WIDTH - 3] + "..."


def _clock(signal: Signal) -> str:
    try:
        return f"{signal.time.astimezone(UTC):%H:%M:%S}" if signal.time else _NO_TIME
    except OverflowError:  # Year 1 with an offset, as Go writes an unset time.
        return _NO_TIME


def describe_duration(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds % 60:02}s" if minutes else f"{seconds}s"
