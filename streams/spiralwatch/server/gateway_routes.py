"""A gateway's guardrail: the newest step of a model request in, a warning or a refusal out."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from spiralwatch.formats.transcripts.session import Role
from spiralwatch.formats.transcripts.values import Fields, digest
from spiralwatch.gateway.notes import Notes
from spiralwatch.gateway.rulings import gravest, halt_ruling, in_parts, ruling_on
from spiralwatch.gateway.sessions import Names, Sessions, agent_of, context_texts, own_id, owned
from spiralwatch.gateway.steps import is_side_request, read_step, read_summary
from spiralwatch.gateway.wire import REPLIES_PATH, REQUESTS_PATH, GatewayReply, GatewayRequest, GatewayRuling
from spiralwatch.hooks.calls import Context
from spiralwatch.hooks.replies import is_halt
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import MAX_LABELS, Event, Message, Usage
from spiralwatch.model.status import SessionVerdict
from spiralwatch.server.backend import Backend
from spiralwatch.server.intake import admit
from spiralwatch.server.raw_input import decode_object, masker_for, read_raw
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER, respond
from spiralwatch.server.session_report import halt_of
from spiralwatch.server.sources import heard

Sent = TypeVar("Sent", bound=BaseModel)

NOTES = web.AppKey("gateway notes", Notes)
_INPUT = "the gateway's input"
_USAGE = Usage.model_fields.keys() & GatewayReply.model_fields.keys()


async def post_request(request: web.Request) -> web.Response:
    backend, notes, mask = request.app[BACKEND], request.app[NOTES], masker_for(request)
    sessions = Sessions(notes)
    with _refusing_bad_input():
        sent = await _read(request, GatewayRequest)
        context = Context.parse(*context_texts(sent.headers))
        step = await sessions.completed(sent)
        if not (names := sessions.find(sent, step, context.session)):
            return respond(GatewayRuling(session_id=None))
        asker: Role = "agent" if names.parent else "system" if context.unattended else "user"
        # A summary stays at the top of every later request.
        summary_key = (names.session, "summary", digest(step.summary))
        summary = step.summary if notes.read(summary_key) is None else None

        def read() -> tuple[list[Event], bool]:
            found = [read_summary(summary, mask)] if summary else []
            found += read_step(step, asker, own_id(sent.headers), mask)
            stamps = _stamps(names, context, sent)
            stamps["labels"] = mask(stamps["labels"])
            return [admit(parse_event(one | stamps), request[CALLER]) for one in found], is_side_request(step)

        events, is_aside = await asyncio.to_thread(read)
    if events:
        heard(request, "gateway", events)
    verdict = await _judge(backend, notes, names.session, events)
    if summary:
        notes.write(summary_key, "")
    for name in filter(None, (names.parent, names.asker)):
        if is_halt((above := await backend.status(name)).verdict):
            return respond(halt_ruling(names.session, halt_of(above).why))
    if is_halt(verdict):
        return respond(halt_ruling(names.session, halt_of(await backend.status(names.session)).why))
    return respond(ruling_on(names.session, verdict, may_warn=bool(events) and not is_aside))


async def post_reply(request: web.Request) -> web.Response:
    with _refusing_bad_input():
        sent = await _read(request, GatewayReply)
        Sessions(request.app[NOTES]).note_reply(sent)
        if sent.session_id and (sent.input_tokens or sent.output_tokens):
            fields = sent.model_dump(include=_USAGE) | {"type": "message", "role": "system"}
            event = parse_event(fields | {"event_id": digest(sent.id), "time": datetime.now(UTC)})
            await request.app[BACKEND].submit([event], verdicts=False)
    return respond(GatewayRuling(session_id=sent.session_id))


def _stamps(names: Names, context: Context, sent: GatewayRequest) -> Fields:
    labels = {**context.labels, **sent.labels, **({"parent": names.parent} if names.parent else {})}
    return {
        "session_id": names.session,
        "time": datetime.now(UTC),
        "agent": context.agent or agent_of(sent.headers),
        "labels": dict(list(labels.items())[-MAX_LABELS:]) or None,
        **_links(names, context, sent.owner),
    }


def _links(names: Names, context: Context, owner: str) -> Fields:
    if names.parent:
        return {"parent_session_id": names.asker or names.parent}
    # The field wins over a caller's label, which could name another key's session.
    given = {"parent_session_id": context.labels.get("parent"), **context.links}
    return {field: owned(owner, name) for field, name in given.items() if name}


async def _judge(backend: Backend, notes: Notes, session_id: str, events: list[Event]) -> SessionVerdict:
    if not events:
        return (await backend.status(session_id)).verdict
    replies = [(await backend.submit(part, verdicts=True))[-1] for part in in_parts(events)]
    status, is_current = replies[-1]
    if any(isinstance(event, Message) and event.role == "user" for event in events):
        # While workers lag, the verdict is still that of the spiral which the person has just ended.
        return (
            status.verdict if is_current or is_halt(status.verdict) else SessionVerdict(session_id=session_id)
        )
    verdicts = [reply.status.verdict for reply in replies]
    # A retry gets the verdict on the session's latest event, which by now may be a reply's usage.
    key = (session_id, "verdict", events[-1].event_id or "")
    if status.phase == "looping" and (earlier := notes.read(key)):
        verdicts.append(SessionVerdict.model_validate_json(earlier))
    verdict = gravest(verdicts)
    if verdict.warning and not is_halt(verdict):
        notes.write(key, verdict.model_dump_json())
    return verdict


async def _read(request: web.Request, model: type[Sent]) -> Sent:
    body = await read_raw(request, _INPUT)
    return await asyncio.to_thread(lambda: model.model_validate(decode_object(body, _INPUT)))


@contextmanager
def _refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"][: 2 if first["loc"][:1] == ("step",) else 1]  # further in, the keys are data
        raise Refusal(400, f"{'.'.join(map(str, place))}: {first['msg']}") from None
    except InvalidEvent as error:
        raise Refusal(400, str(error)) from None
    except RecursionError:
        raise Refusal(400, f"{_INPUT} is nested too deeply") from None


FOR_AGENTS = [web.post(REQUESTS_PATH, post_request), web.post(REPLIES_PATH, post_reply)]
