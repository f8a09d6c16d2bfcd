"""When each source last sent something. It tells a quiet fleet from one that is not heard."""

from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from aiohttp import web

from spiralwatch.model.api import MAX_SOURCES, Source, SourceList, WayIn
from spiralwatch.model.events import MAX_NAME, Event
from spiralwatch.server.routing import respond


class Sources:
    """In memory, so it covers this server since its start. The longest silent is forgotten first."""

    def __init__(self) -> None:
        self._since = datetime.now(UTC)
        self._sources: OrderedDict[tuple[WayIn, str], Source] = OrderedDict()

    def note(self, way: WayIn, name: str, events: int) -> None:
        name, now = name[:MAX_NAME].encode(errors="replace").decode(), datetime.now(UTC)
        before = self._sources.pop((way, name), None)
        self._sources[way, name] = Source(
            way=way,
            name=name,
            events=events + (before.events if before else 0),
            last_event=now if events else before.last_event if before else None,
            last_heard=now,
        )
        if len(self._sources) > MAX_SOURCES:
            self._sources.popitem(last=False)

    def listed(self) -> SourceList:
        return SourceList(since=self._since, sources=list(reversed(self._sources.values())))


SOURCES = web.AppKey("sources", Sources)


def heard(request: web.Request, way: WayIn, events: Sequence[Event]) -> None:
    """Notes the events of a request under their agents' names."""
    heard_from(request, way, Counter(event.agent or "" for event in events))


def heard_from(request: web.Request, way: WayIn, events_by_name: Mapping[str, int]) -> None:
    """What has no name goes by the program in the User-Agent."""
    for name, events in (events_by_name or {"": 0}).items():
        request.app[SOURCES].note(way, name or _program(request), events)


async def list_sources(request: web.Request) -> web.Response:
    return respond(request.app[SOURCES].listed())


def _program(request: web.Request) -> str:
    return request.headers.get("User-Agent", "").partition("/")[0].strip() or "unknown"


FOR_OPERATORS = [web.get("/v1/sources", list_sources)]
