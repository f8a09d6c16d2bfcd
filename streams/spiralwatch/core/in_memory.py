"""Many sessions in memory, for when there is no broker to hold them."""

from collections import OrderedDict

from spiralwatch.core.engine import Engine
from spiralwatch.core.session import Session
from spiralwatch.core.verdict import Verdict
from spiralwatch.model.events import Event

_MOST_MARKERS = 10_000


class InMemorySessions:
    def __init__(self, engine: Engine | None = None) -> None:
        self.engine = engine or Engine()
        self.sessions: dict[str, Session] = {}
        self._ended: OrderedDict[str, Session] = OrderedDict()

    def apply(self, event: Event) -> Verdict:
        name = event.session_id
        session = self.sessions.get(name)
        if session is None:
            session = self.sessions[name] = self._ended.pop(name, Session(name))
        verdict = self.engine.apply(session, event)
        if session.ended:
            self._ended[name] = self.sessions.pop(name)
            if len(self._ended) > _MOST_MARKERS:
                self._ended.popitem(last=False)
        return verdict
