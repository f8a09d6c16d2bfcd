"""Events and commands in; verdicts and answers out."""

import asyncio
import uuid
from datetime import UTC, datetime

import orjson
from aiohttp import web

from spiralwatch.history.listing import has_episode
from spiralwatch.model.api import (
    Answers,
    CommandQuery,
    CommandReceipt,
    EventsQuery,
    OverviewQuery,
    Receipt,
    ReportQuery,
)
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import FALSE_ALARM, Control
from spiralwatch.server.backend import Backend
from spiralwatch.server.bodies import SMALL_BYTES
from spiralwatch.server.body_limits import json_values, most_json_values
from spiralwatch.server.intake import admit, read_batch, read_body
from spiralwatch.server.overview import describe_session, overview
from spiralwatch.server.paging import Pages
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER, read_query, respond
from spiralwatch.server.session_report import report_on
from spiralwatch.server.sources import heard

_SESSION = "/v1/sessions/{id:[^/]+}"
_pages = Pages()  # A cursor is a digest of what it stands for, so the servers of one process can share these.


async def post_events(request: web.Request) -> web.Response:
    query = read_query(request, EventsQuery)
    body, caller = await read_body(request, most_json_values), request[CALLER]
    if len(body) <= SMALL_BYTES:
        events, rejected = read_batch(body, caller)
    else:
        events, rejected = await asyncio.to_thread(read_batch, body, caller)
    heard(request, "events", events)
    if not events:
        return respond(Receipt(accepted=0, rejected=rejected), 400)
    replies = await request.app[BACKEND].submit(events, verdicts=query.verdict)
    verdicts = [reply.status.verdict for reply in replies]
    return respond(Receipt(accepted=len(events), rejected=rejected, verdicts=verdicts))


async def get_verdict(request: web.Request) -> web.Response:
    status = await request.app[BACKEND].status(request.match_info["id"])
    return respond(status.verdict)


async def get_answers(request: web.Request) -> web.Response:
    backend = request.app[BACKEND]
    status, revision = await backend.status(request.match_info["id"]), backend.policy_history.live.revision
    return respond(Answers(session_id=status.session_id, answers=status.answers, policy_revision=revision))


async def get_report(request: web.Request) -> web.Response:
    query = read_query(request, ReportQuery)
    return respond(await report_on(request.app[BACKEND], request.match_info["id"], query, request[CALLER]))


async def list_sessions(request: web.Request) -> web.Response:
    if len(request.query.getall("label", ())) > 1:
        raise Refusal(400, "label: give only one")
    return respond(await overview(request.app[BACKEND], _pages, read_query(request, OverviewQuery)))


async def get_session(request: web.Request) -> web.Response:
    return respond(await describe_session(request.app[BACKEND], request.match_info["id"]))


async def post_control(request: web.Request) -> web.Response:
    query = read_query(request, CommandQuery)
    try:
        fields = orjson.loads(await read_body(request, json_values))
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict):
        raise Refusal(400, 'send one JSON object, such as {"command": "halt"}')
    stamps = {"event_id": str(uuid.uuid4()), "time": datetime.now(UTC)}
    fixed = {"type": "control", "session_id": request.match_info["id"], "if_running": not query.force}
    try:
        event = admit(parse_event(stamps | fields | fixed), request[CALLER])
    except InvalidEvent as error:
        raise Refusal(400, str(error)) from None
    assert isinstance(event, Control)
    if event.command == FALSE_ALARM and event.episode_id:
        await _require_episode(request.app[BACKEND], event.session_id, event.episode_id)
    [(status, is_current)] = await request.app[BACKEND].submit([event], verdicts=True)
    refusal = status.why_not_applied(event) if is_current else None
    if refusal and not status.is_running and event.command != FALSE_ALARM:
        refusal += "; ?force=true commands its next run"
        if event.command == "halt":  # no script must take this for a halt that stands
            raise Refusal(409 if status.phase == "ended" else 404, refusal)
    return respond(
        CommandReceipt(**dict(status.verdict), applied=is_current and not refusal, refusal=refusal)
    )


async def _require_episode(backend: Backend, session_id: str, episode_id: str) -> None:
    """The core takes any id, since a session forgets its episodes. So a mistyped one is caught here."""
    if await backend.database.run(lambda db: has_episode(db, session_id, episode_id)):
        return
    # On Kafka, a status can arrive before the alert that it tells of.
    if all(episode.episode_id != episode_id for episode in (await backend.status(session_id)).episodes):
        raise Refusal(
            404, "the history has no such episode of this session; /v1/episodes?session_id= lists them"
        )


FOR_AGENTS = [
    web.post("/v1/events", post_events),
    web.get(f"{_SESSION}/verdict", get_verdict),
    web.get(f"{_SESSION}/answers", get_answers),
    web.get(f"{_SESSION}/report", get_report),
]
FOR_OPERATORS = [
    web.get("/v1/sessions", list_sessions),
    web.get(_SESSION, get_session),
    web.post(f"{_SESSION}/control", post_control),
]
