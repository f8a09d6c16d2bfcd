"""Gathers signals into a table for people: which sessions and groups looped, at which step, on what."""

from dataclasses import dataclass, field

from rich import box
from rich.table import Table
from rich.text import Text

from spiralwatch.model.events import FALSE_ALARM
from spiralwatch.model.groups import is_address
from spiralwatch.model.signals import (
    Advice,
    Alert,
    Severity,
    Signal,
    SpiralCleared,
    Wasted,
    group_of,
    is_silence,
)
from spiralwatch.model.status import OpenEpisode, SessionSummary
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable
from spiralwatch.views.signals import (
    SEVERITY_STYLES,
    describe_members,
    describe_subject,
    describe_waste,
)

_OUTCOMES = {
    "recovered": "recovered",
    "user_turn": "a person spoke",
    "operator": "answered",
    "ended": "ended stuck",
    "expired": "expired",
}
_SILENCE_OUTCOMES = {"recovered": "came back", "ended": "ended"}


@dataclass(slots=True)
class _Row:
    """One session or group. It keeps sums and not signals, so a long loop takes no more room."""

    first_step: int
    severity: Severity = "warning"
    summaries: dict[str, str] = field(default_factory=dict)
    members: str = ""
    has_looped: bool = False  # rather than only gone silent
    silence_id: str | None = None
    outcome: str = ""
    open_episodes: set[str | None] = field(default_factory=set)
    wasted_before: Wasted = field(default_factory=Wasted)  # by earlier runs that had the same episode ids
    wasted_by_episode: dict[str | None, Wasted] = field(default_factory=dict)

    @property
    def wasted(self) -> Wasted:
        return _sum(self.wasted_before, *self.wasted_by_episode.values())

    def count(self, episode: Alert | SpiralCleared | OpenEpisode) -> None:
        name = episode.episode_id
        if name not in self.open_episodes and name in self.wasted_by_episode:
            self.wasted_before = _sum(self.wasted_before, self.wasted_by_episode[name])
        self.wasted_by_episode[name] = episode.wasted.less(episode.overlap)
        self.open_episodes.add(name)


class SpiralReport:
    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}

    @property
    def session_ids(self) -> set[str]:
        """Of the sessions that raised an alert, and the addresses of the groups that did."""
        return set(self._rows)

    def add(self, signal: Signal) -> None:
        subject = group_of(signal) or signal.session_id
        row = self._rows.get(subject)
        if isinstance(signal, Alert):
            row = row or self._rows.setdefault(subject, _Row(signal.step))
            if signal.group:
                row.members = describe_members(signal.group)
            if is_silence(signal):
                row.silence_id = signal.episode_id
            else:
                row.has_looped = True
            if signal.severity == "critical":
                row.severity = "critical"
            row.summaries |= {match.pattern: match.summary for match in signal.patterns}
            row.count(signal)
        elif isinstance(signal, SpiralCleared) and row:
            row.count(signal)
            row.open_episodes.remove(signal.episode_id)
            if signal.episode_id != row.silence_id:
                row.outcome = _OUTCOMES.get(signal.reason, signal.reason)
            elif not row.has_looped:
                row.outcome = (_OUTCOMES | _SILENCE_OUTCOMES).get(signal.reason, signal.reason)
        elif isinstance(signal, Advice) and row and signal.details.get("command") == FALSE_ALARM:
            for episode_id in signal.details.get("episode_ids", ()):
                if episode_id == next(reversed(row.wasted_by_episode), None):
                    row.outcome = "false alarm"
                row.wasted_by_episode.pop(episode_id, None)

    def add_status(self, status: SessionSummary) -> None:
        """Counts its open episodes up to their latest looping step, and not just their latest alert."""
        if row := self._rows.get(status.session_id):
            for episode in status.episodes:
                row.count(episode)

    def table(self, *, evidence: bool = True) -> Table:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        table.add_column("Session", overflow="fold")
        table.add_column("Step", justify="right", no_wrap=True)
        table.add_column("Worst", no_wrap=True)
        table.add_column("On what", overflow="fold")
        table.add_column("Outcome")
        for session_id, row in self._rows.items():
            findings = Text(printable(", ".join(row.summaries)))
            if evidence:
                findings.append("\n" + printable(next(iter(row.summaries.values()), "")), "dim")
            if evidence and row.members:
                findings.append("\n" + row.members, "dim")
            if row.has_looped:
                findings.append(f"\nwasted {describe_waste(row.wasted)}", "dim")
            table.add_row(
                Text(describe_subject(session_id)),
                "" if is_address(session_id) else str(row.first_step),
                Text(row.severity, SEVERITY_STYLES[row.severity]),
                findings,
                "still open" if row.open_episodes else row.outcome,
            )
        return table

    def summary(self, events: int) -> str:
        # A row whose alerts were all false has no episode left.
        looped = {name: row for name, row in self._rows.items() if row.has_looped and row.wasted_by_episode}
        rows = looped.values()
        silent = sum(row.silence_id is not None for row in self._rows.values())
        # With these, the counts add up to the table's critical rows.
        grave = sum(row.severity == "critical" and not row.has_looped for row in self._rows.values())
        how_bad = f" ({grave:,} critical)" if grave else ""
        silences = f" {plural(silent, 'session')} went silent{how_bad}." if silent else ""
        if not rows:
            return f"No session looped in {plural(events, 'event')}.{silences}"
        groups = sum(map(is_address, looped))
        counts = {"session": len(rows) - groups, "group": groups}
        who = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
        critical = sum(row.severity == "critical" for row in rows)
        wasted = describe_waste(_sum(*(row.wasted for row in rows)))
        return (
            f"{who} looped ({critical:,} critical) in {plural(events, 'event')}. Wasted: {wasted}.{silences}"
        )


def _sum(*parts: Wasted) -> Wasted:
    return Wasted(**{name: sum(getattr(part, name) for part in parts) for name in Wasted.model_fields})
