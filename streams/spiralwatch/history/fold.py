"""Folds signals and statuses into episodes.

Alerts, advice and statuses each come in order, but on Kafka any of the three may be ahead of the others. So
what a status or an operator says is stored by itself, and is applied again whenever its episode changes.
"""

import time
from collections.abc import Sequence
from sqlite3 import Connection

from spiralwatch.detectors.silent import SILENT
from spiralwatch.history.false_alarms import apply_marks, note_mark
from spiralwatch.history.old_alerts import cause_in
from spiralwatch.history.stored import Episode, amounts, dated_ms, read_episodes
from spiralwatch.model.signals import Advice, Alert, Cause, Signal, SpiralCleared, group_of
from spiralwatch.model.status import OpenEpisode, SessionSummary

# With a plus sign, SQLite goes by the id and not through the whole session. Only this run can be open.
_LATEST_RUN = "episode_id = ? AND +session_id = ? ORDER BY position DESC LIMIT 1"


def fold_signals(db: Connection, signals: Sequence[Signal], times: Sequence[float] = ()) -> None:
    """`times` says when each was published, in Unix seconds, if that was not just now."""
    for number, signal in enumerate(signals):
        published = times[number] if times else time.time()
        if isinstance(signal, Alert):
            _on_alert(db, signal, published)
        elif isinstance(signal, SpiralCleared):
            _on_cleared(db, signal, published)
        elif isinstance(signal, Advice):
            note_mark(db, signal, published)


def fold_status(db: Connection, status: SessionSummary) -> None:
    """An open episode's waste goes on between its alerts, and only its session's status tells."""
    name = status.session_id
    earlier = _standing(db, name)
    for standing in status.episodes:
        if (body := standing.model_dump_json()) != earlier.pop(standing.episode_id, None):
            db.execute("REPLACE INTO open_episodes VALUES (?, ?, ?)", (name, standing.episode_id, body))
            _on_standing(db, status, standing)
    for episode_id in earlier:
        _doubt(db, name, episode_id)


def forget_status(db: Connection, session_id: str) -> None:
    for episode_id in _standing(db, session_id):
        _doubt(db, session_id, episode_id)


def forget_all_statuses(db: Connection) -> None:
    for session_id, episode_id in db.execute("SELECT session_id, episode_id FROM open_episodes").fetchall():
        _doubt(db, session_id, episode_id)


def was_folded(db: Connection, signal: Signal, published: float, before: float) -> bool:
    """Whether the signal is of an episode that had cleared, and been stored, before a topic was read again.

    Its id cannot tell, since a second run under one session id may give the same. The signals of an episode
    that is still open do no harm twice.
    """
    if not isinstance(signal, Alert | SpiralCleared):
        return False
    query = """SELECT 1 FROM episodes INDEXED BY episodes_cleared
        WHERE episode_id = ? AND last_published >= ? AND is_cleared AND session_id = ? AND stored_at < ?
        LIMIT 1"""
    values = (signal.episode_id or signal.signal_id, published, _owner(signal), before)
    return bool(db.execute(query, values).fetchone())


def _on_alert(db: Connection, alert: Alert, published: float) -> None:
    episode = _episode_of(db, alert, published)
    patterns = [match.pattern for match in alert.patterns]
    if is_first := episode.alerted_spent is None:  # Until now, it was new or known only from a status.
        episode.started_ms, episode.first_published = dated_ms(alert.time, published), published
        episode.mode, episode.held_out, episode.hold_out = alert.mode, alert.held_out, alert.hold_out
        episode.patterns, episode.severity = "[]", alert.severity
        episode.kind = "lone" if not alert.episode_id else "silence" if SILENT.pattern in patterns else "loop"
    episode.add_patterns(patterns)
    episode.severity = "critical" if alert.severity == "critical" else episode.severity
    episode.summary = alert.patterns[0].summary if alert.patterns else None
    if episode.kind == "lone":
        episode.outcome, episode.is_cleared = "ended", True
        episode.save(db)
        return
    if (cause := cause_in(alert)) and (episode.tool is None or _says_it_better(cause, episode)):
        episode.set_cause(cause)
    episode.alerted_spent = sum(amounts(alert.wasted))
    episode.set_waste(alert.wasted, alert.overlap)
    body = _standing(db, episode.session_id).get(episode.episode_id)
    _keep_open(episode, OpenEpisode.model_validate_json(body) if body else None)
    episode.save(db)
    if is_first:
        apply_marks(db, episode)


def _says_it_better(cause: Cause, episode: Episode) -> bool:
    """An alert at a call that did not fail has only the start of the failure, and not its complaint."""
    is_same = (cause.tool, cause.failure) == (episode.tool, episode.failure)
    return is_same and "\n" in (episode.example or "") and "\n" not in (cause.example or "\n")


def _on_cleared(db: Connection, cleared: SpiralCleared, published: float) -> None:
    episode = _episode_of(db, cleared, published)
    episode.kind = "silence" if cleared.silence else episode.kind
    episode.set_waste(cleared.wasted, cleared.overlap)
    episode.outcome, episode.ended_ms = cleared.reason, dated_ms(cleared.time, published)
    episode.is_cleared, episode.is_taken_back, episode.doubted_at = True, cleared.false_alarm, None
    episode.save(db)
    apply_marks(db, episode)


def _on_standing(db: Connection, status: SessionSummary, standing: OpenEpisode) -> None:
    latest, now = _latest_run(db, status.session_id, standing.episode_id), time.time()
    if latest and latest.is_cleared:  # The status is behind, or a second run's alert is.
        return
    if latest:
        episode = latest
    else:  # Its alerts are yet to be read, or retention has removed them.
        episode = Episode(
            episode_id=standing.episode_id,
            session_id=status.session_id,
            kind="silence" if SILENT.pattern in standing.patterns else "loop",
            mode=status.mode,
            severity=standing.severity,
            summary=standing.summary,
            started_ms=dated_ms(status.time, now),
            first_published=0,
            last_published=0,
        )
        episode.set_owner(status.agent, status.labels)
        episode.add_patterns(standing.patterns)
    _keep_open(episode, standing)
    episode.touch()
    episode.save(db)
    if not latest:
        apply_marks(db, episode)


def _keep_open(episode: Episode, standing: OpenEpisode | None) -> None:
    episode.outcome, episode.ended_ms = "open", None
    episode.doubted_at = None if standing else time.time()
    # An episode's gross waste only grows, so it tells a status from before the latest alert.
    if standing and sum(amounts(standing.wasted)) >= (episode.alerted_spent or 0):
        episode.set_waste(standing.wasted, standing.overlap)


def _episode_of(db: Connection, signal: Alert | SpiralCleared, published: float) -> Episode:
    """A new one if the latest of its id has cleared, as when a session's second run repeats the first."""
    owner = _owner(signal)
    latest = _latest_run(db, owner, signal.episode_id) if signal.episode_id else None
    if latest and not latest.is_cleared:
        episode = latest
    else:
        episode = Episode(
            episode_id=signal.episode_id or signal.signal_id,
            session_id=owner,
            mode=signal.mode,
            started_ms=dated_ms(signal.time, published),
            first_published=published,
            last_published=published,
        )
    episode.opened_by = signal.session_id if signal.session_id != owner else None
    episode.set_owner(signal.agent, signal.labels)
    episode.touch(published)
    return episode


def _owner(signal: Signal) -> str:
    return group_of(signal) or signal.session_id


def _latest_run(db: Connection, session_id: str, episode_id: str) -> Episode | None:
    return next(iter(read_episodes(db, _LATEST_RUN, (episode_id, session_id))), None)


def _standing(db: Connection, session_id: str) -> dict[str, str]:
    return dict(db.execute("SELECT episode_id, body FROM open_episodes WHERE session_id = ?", (session_id,)))


def _doubt(db: Connection, session_id: str, episode_id: str) -> None:
    db.execute("DELETE FROM open_episodes WHERE session_id = ? AND episode_id = ?", (session_id, episode_id))
    db.execute(
        f"""UPDATE episodes SET doubted_at = ?
        WHERE position = (SELECT position FROM episodes WHERE {_LATEST_RUN}) AND outcome = 'open'""",
        (time.time(), episode_id, session_id),
    )
