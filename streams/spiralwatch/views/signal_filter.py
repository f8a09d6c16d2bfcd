"""Which of a stream's signals `tail` shows."""

from dataclasses import dataclass, field

from spiralwatch.model.signals import Alert, Signal, SpiralCleared, group_of
from spiralwatch.notify.matching import Match, allows
from spiralwatch.notify.notice import subject_of


@dataclass
class SignalFilter:
    match: Match
    sessions: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    _open: set[tuple[str, str]] = field(default_factory=set, init=False)
    """The episodes that have been shown, and whose end is therefore shown too."""

    def shows(self, signal: Signal) -> bool:
        """Call it once for each signal, in order."""
        is_wanted = (
            self.match.matches(signal)
            and allows(self.sessions, [signal.session_id, group_of(signal)])
            and allows(self.types, [signal.type])
        )
        if is_wanted and isinstance(signal, Alert) and signal.episode_id:
            self._open.add((subject_of(signal), signal.episode_id))
        if (
            isinstance(signal, SpiralCleared)
            and (key := (subject_of(signal), signal.episode_id)) in self._open
        ):
            self._open.remove(key)
            return True
        return is_wanted
