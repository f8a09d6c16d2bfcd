"""What the routes need from whatever judges the events."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spiralwatch.core import Engine, Session
from spiralwatch.core.retries import with_retry_keys
from spiralwatch.model.events import Event
from spiralwatch.model.live_policy import PolicyHistory, Proposal
from spiralwatch.model.masking import Masking, masked_event
from spiralwatch.model.policy_api import ChangeReceipt
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.database import Database
from spiralwatch.server.signal_log import SignalLog
from spiralwatch.server.status_store import read_status

KEEP_SIGNALS_SECONDS = 7 * 24 * 3600
KEEP_HISTORY_SECONDS = 90 * 24 * 3600


class Changes:
    """Wakes the requests that wait for news of a session."""

    def __init__(self) -> None:
        self.is_closed = False
        self._waiting: dict[str, list[asyncio.Event]] = {}

    @contextmanager
    def of(self, session_id: str) -> Iterator[asyncio.Event]:
        """Set whenever the session or one of its subagents may have changed."""
        changed = asyncio.Event()
        self._waiting.setdefault(session_id, []).append(changed)
        try:
            yield changed
        finally:
            self._waiting[session_id].remove(changed)
            if not self._waiting[session_id]:
                del self._waiting[session_id]

    def announce(self, news: Iterable[SessionStatus | Signal]) -> None:
        """Call once the transaction that stored them has been committed."""
        if self._waiting:
            self._wake({name for each in news for name in (each.session_id, each.labels.get("parent", ""))})

    def close(self) -> None:
        self.is_closed = True
        self._wake(self._waiting)

    def _wake(self, session_ids: Iterable[str]) -> None:
        for name in session_ids:
            for changed in self._waiting.get(name, ()):
                changed.set()


class Unavailable(Exception):
    """The events could not be made durable just now. The sender should try again."""


class Reply(NamedTuple):
    status: SessionStatus
    is_current: bool = True
    """False if no worker came to the session's events in time, so that the status is from before them."""


class Backend(ABC):
    def __init__(self, database: Database, *, mask_content: bool = False) -> None:
        self.database = database
        self.signals = SignalLog(database)
        self.changes = Changes()
        self._mask_content = mask_content

    @property
    @abstractmethod
    def policy_history(self) -> PolicyHistory: ...

    @property
    @abstractmethod
    def masking(self) -> Masking:
        """That of the policy in force."""

    @property
    @abstractmethod
    def _engine(self) -> Engine: ...

    async def submit(self, events: Sequence[Event], *, verdicts: bool) -> list[Reply]:
        """Returns once every event is durable, with a reply for each session if verdicts are wanted."""
        if self._mask_content:  # First, since a retry key is a digest of the content.
            mask = self.masking.content_masker()
            events = await asyncio.to_thread(list, (masked_event(event, mask) for event in events))
        return await self._submit(with_retry_keys(events), verdicts)

    async def status(self, session_id: str) -> SessionStatus:
        stored = await self.database.run(lambda db: read_status(db, session_id))
        return stored or self._engine.status(Session(session_id))

    def trouble(self) -> str | None:
        """Why statuses may be out of date, if they may."""
        return self.problem()

    def policy_pending(self, revision: int) -> str | None:
        """Why that revision does not yet hold for every session, if it does not."""
        return None

    @abstractmethod
    async def change_policy(self, propose: Proposal) -> ChangeReceipt: ...

    @abstractmethod
    def problem(self) -> str | None:
        """Why events cannot be taken just now, if they cannot."""

    @abstractmethod
    async def run(self) -> None:
        """The work that goes on between requests. It never returns, and the server ends if it fails."""

    @abstractmethod
    async def _submit(self, events: Sequence[Event], verdicts: bool) -> list[Reply]: ...
