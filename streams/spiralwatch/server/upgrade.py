"""The steps of a database's upgrade that SQL alone cannot do."""

from contextlib import suppress
from sqlite3 import Connection

from pydantic import BaseModel

from spiralwatch.core import Engine, Session, UnreadableState, dump_session, load_session
from spiralwatch.core.episode import Concern
from spiralwatch.core.ladder import Ladder
from spiralwatch.history.fold import fold_signals, fold_status
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Advice, Alert
from spiralwatch.model.status import SessionSummary, SessionVerdict
from spiralwatch.server.status_store import write_status

_LATEST_ALERT = """SELECT body FROM signals WHERE session_id = ? AND episode_id IS ?
    AND type IN ('spiral_warning', 'spiral_critical') ORDER BY position DESC LIMIT 1"""


class _View(BaseModel):
    """What version 1 kept beside a session's state."""

    verdict: SessionVerdict
    answers: list[Advice]
    steps_after_halt: int


def add_statuses(db: Connection, engine: Engine) -> None:
    """Give a status to each session of a version 1 database."""
    for name, raw in db.execute("SELECT id, view FROM views_to_upgrade"):
        view = _View.model_validate_json(raw)
        [state] = db.execute("SELECT state FROM sessions WHERE id = ?", (name,)).fetchone()
        try:
            session = load_session(state)
        except UnreadableState:  # its state stays as it is, and its halt stands
            session = Session(name, events=1, ladder=Ladder(halted=view.verdict.halted))
        else:
            _fill_in(db, session, view)
            db.execute("UPDATE sessions SET state = ? WHERE id = ?", (dump_session(session), name))
        verdict = view.verdict.model_copy(update={"session_id": name})
        write_status(db, engine.status(session).model_copy(update={"verdict": verdict}))
    db.execute("DELETE FROM views_to_upgrade")


def fill_history(db: Connection) -> None:
    """Make the history of a database from before version 5, out of its signals and statuses."""
    if not db.execute("DELETE FROM history_to_fill WHERE is_due").rowcount:
        return
    signals = "SELECT body, stored_at FROM signals WHERE is_alert ORDER BY position"
    for body, published in db.execute(signals):
        with suppress(ValueError):  # One damaged row must not keep the server from starting.
            fold_signals(db, [decode_signal(body)], [published])
    for (body,) in db.execute("""SELECT body FROM statuses WHERE instr(body, '"episodes":[{')"""):
        with suppress(ValueError):
            fold_status(db, SessionSummary.model_validate_json(body))


def _fill_in(db: Connection, session: Session, view: _View) -> None:
    def concern(episode_id: str | None) -> Concern | None:
        row = db.execute(_LATEST_ALERT, (session.id, episode_id)).fetchone()
        alert = Alert.model_validate_json(row[0]) if row else None
        return Concern.of(alert.severity, alert.patterns) if alert else None

    session.last_event_id, session.steps_after_halt = view.verdict.event_id, view.steps_after_halt
    for answer in view.answers:
        session.remember_answer(answer)
    for episode in filter(None, (session.tool_episode, session.iteration_episode)):
        episode.concern = concern(episode.id)
    if session.ladder.held_for and (hold := concern(None)):
        session.hold_summary = hold.summary
