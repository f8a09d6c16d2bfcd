"""What a worker writes to the status topic: each session's status, as its events change it."""

from collections.abc import Iterable

from spiralwatch.core import Engine, Verdict
from spiralwatch.core.status import phase_of
from spiralwatch.kafka.layout import MIN_RECORD_BYTES
from spiralwatch.kafka.wire import RESTATED, Header, offset_header
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.stored import StoredSession
from spiralwatch.model.status import SessionStatus

_MOST_BYTES = MIN_RECORD_BYTES - 4096


class StatusWriter:
    """For one partition. A change that anyone would act on goes out with its fetch; the rest can wait."""

    def __init__(self, topic: str, partition: int, engine: Engine, outbox: Outbox) -> None:
        self._topic = topic
        self._partition = partition
        self.engine = engine
        """By the policy in force, which gives a restated status its mode."""
        self._outbox = outbox
        self._unwritten: dict[str, tuple[StoredSession, Verdict]] = {}

    def note(self, stored: StoredSession, verdict: Verdict) -> None:
        self._unwritten[stored.session.id] = stored, verdict

    def write_if_changed(self, session_ids: Iterable[str]) -> None:
        for session_id in session_ids:
            if unwritten := self._unwritten.get(session_id):
                stored, verdict = unwritten
                if _gist(stored, verdict) != stored.gist_written:
                    self.write(stored)

    def write_all(self) -> None:
        for stored, _ in list(self._unwritten.values()):
            self.write(stored)

    def write(self, stored: StoredSession) -> None:
        """With no new verdict this restates the status, and readers keep the one that they have."""
        session = stored.session
        _, verdict = self._unwritten.pop(session.id, (None, None))
        if verdict is not None:
            stored.gist_written = _gist(stored, verdict)
        headers = [(RESTATED, b"")] if verdict is None else []
        self._add(session.id, _encode(self.engine.status(session, verdict)), stored.offset, *headers)

    def rehearse(self, session_id: str) -> None:
        """Make the status that `write_all` would, and write nothing."""
        if unwritten := self._unwritten.get(session_id):
            stored, verdict = unwritten
            _encode(self.engine.status(stored.session, verdict))

    def delete(self, session_id: str, offset: int) -> None:
        self._unwritten.pop(session_id, None)
        self._add(session_id, None, offset)

    def _add(self, session_id: str, value: bytes | None, offset: int, *more: Header) -> None:
        self._outbox.add(
            self._topic, self._partition, session_id.encode(), value, offset_header(offset), *more
        )


def _gist(stored: StoredSession, verdict: Verdict) -> int:
    session = stored.session
    criticals = [episode.criticals for episode in (session.silence, session.group_episode) if episode]
    return hash((phase_of(session), verdict.level, verdict.action, session.answers[-1:], *criticals))


def _encode(status: SessionStatus) -> bytes:
    raw = status.model_dump_json().encode()
    if len(raw) <= _MOST_BYTES:
        return raw
    # Each signal repeats the labels. A write that is refused would stop the worker at every restart.
    verdict = status.verdict.model_copy(update={"advice": status.verdict.advice[-1:]})
    return (
        status.model_copy(update={"verdict": verdict, "answers": status.answers[-1:]})
        .model_dump_json()
        .encode()
    )
