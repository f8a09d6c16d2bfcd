"""The history, as a report and as a list of episodes. For operators only."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from sqlite3 import Connection
from typing import Any, TypeVar

from aiohttp import web

from spiralwatch.formats.dates import read_moment
from spiralwatch.history.listing import list_episodes, read_cursor
from spiralwatch.history.rendering import MEDIA_TYPES, present
from spiralwatch.history.report import waste_report
from spiralwatch.history.selection import EpisodeSelection, Source
from spiralwatch.model.events import MAX_LABELS
from spiralwatch.model.history import EpisodesQuery, HistoryQuery, WasteQuery, check_by
from spiralwatch.server.backend import Backend, Unavailable
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, read_query
from spiralwatch.text.terminal import UNWRAPPED

Result = TypeVar("Result")

MOST_RUNNING = 2
MOST_WAITING = 16
_NOT_KEPT = "the server cannot use its --db, so the history reaches back only as far as Kafka's topics do"
_NO_SCRIPT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"


class _Visit:
    """One request's use of the database, from another thread than the event loop's."""

    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.is_over = False

    def run(self, work: Callable[[Connection], Result], /) -> Result:
        if self.is_abandoned():
            raise Unavailable("the client has gone")
        return self._request.app[BACKEND].database.run_and_wait(work)

    def is_abandoned(self) -> bool:
        transport = self._request.transport
        return self.is_over or transport is None or transport.is_closing()


class _Readers:
    """A few threads for long reads, and a short queue for them."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(MOST_RUNNING, "history")
        self._visits: set[_Visit] = set()

    async def read(self, request: web.Request, work: Callable[[Source], Result]) -> Result:
        if len(self._visits) >= MOST_RUNNING + MOST_WAITING:
            raise Unavailable("too many readers of the history are waiting")
        self._visits.add(visit := _Visit(request))
        try:
            return await asyncio.get_running_loop().run_in_executor(self.threads, work, visit)
        finally:
            visit.is_over = True
            self._visits.remove(visit)


# Apart, so that a session's few episodes never wait behind reports.
_REPORTS = web.AppKey("reports", _Readers)
_LISTS = web.AppKey("lists", _Readers)


def install(app: web.Application) -> None:
    app.add_routes([web.get("/v1/report", get_report), web.get("/v1/episodes", get_episodes)])
    app.cleanup_ctx.append(_keep_readers)


async def _keep_readers(app: web.Application) -> AsyncIterator[None]:
    app[_REPORTS], app[_LISTS] = _Readers(), _Readers()
    yield
    for key in (_REPORTS, _LISTS):
        await asyncio.to_thread(app[key].threads.shutdown)


async def get_report(request: web.Request) -> web.Response:
    query = read_query(request, WasteQuery)
    selection, trouble = _selection(request, query), _trouble(request.app[BACKEND])

    def write(source: Source) -> str:
        report = waste_report(source, selection).model_copy(update={"trouble": trouble})
        report_on = None if query.brief else partial(waste_report, source)
        return present(report, selection, query.format, report_on, width=UNWRAPPED)

    text = await request.app[_REPORTS].read(request, write)
    headers = {"Content-Security-Policy": _NO_SCRIPT}
    return web.Response(text=text, content_type=MEDIA_TYPES[query.format], headers=headers)


async def get_episodes(request: web.Request) -> web.Response:
    query = read_query(request, EpisodesQuery)
    more = query.model_dump(include={"group", "session_id", "pattern", "false_alarm"})
    selection = _selection(request, query, **more)
    before = _read("before", read_cursor, query.before) if query.before else None

    def write(source: Source) -> str:
        return list_episodes(source, selection, query.limit, before).model_dump_json()

    return web.json_response(text=await request.app[_LISTS].read(request, write))


def _trouble(backend: Backend) -> str | None:
    return backend.trouble() or (_NOT_KEPT if backend.database.is_stand_in else None)


def _selection(request: web.Request, query: HistoryQuery, **more: Any) -> EpisodeSelection:
    """Text that is left blank, as by a form, narrows nothing."""
    since = _read("since", read_moment, query.since) if query.since else None
    until = _read("until", read_moment, query.until) if query.until else None
    if since and until and until <= since:
        raise Refusal(400, "until: it must be later than since")
    return EpisodeSelection(
        by=_read("by", check_by, query.by or "agent"),
        since=since,
        until=until,
        agent=query.agent or None,
        labels=_labels(request.query.getall("label", [])),
        **{name: value for name, value in more.items() if value != ""},
    )


def _labels(pairs: list[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs if pair):
        if not (name and equals):
            raise Refusal(400, "label: write NAME=VALUE")
        if labels.setdefault(name, value) != value:
            raise Refusal(400, "label: one name is given two values, and no episode has both")
    if len(labels) > MAX_LABELS:
        raise Refusal(400, f"label: no episode has more than {MAX_LABELS} labels")
    return labels


def _read(parameter: str, reader: Callable[[str], Result], text: str) -> Result:
    try:
        return reader(text)
    except ValueError as error:
        # No refusal quotes a request, and these errors may start by quoting the text.
        problem = str(error).replace(repr(text), "it", 1).replace(f"{text!r:.60}", "it", 1)
        raise Refusal(400, f"{parameter}: {problem}") from None
