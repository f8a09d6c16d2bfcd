"""The hooks of coding agents: a hook's input in, the hook's own kind of reply out."""

import asyncio
from datetime import UTC, datetime

from aiohttp import web

from spiralwatch.hooks.calls import Context, HookCall, read_call
from spiralwatch.hooks.dialects import DIALECTS, Dialect
from spiralwatch.hooks.replies import ANSWERED, is_halt, reply_to
from spiralwatch.hooks.shorten import shorten_payload
from spiralwatch.hooks.turns import Turns
from spiralwatch.hooks.wire import CONTEXT_HEADERS, hook_path
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.server.intake import admit
from spiralwatch.server.raw_input import decode_object, masker_for, read_raw
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER
from spiralwatch.server.sources import heard

_INPUT = "the hook's input"
_TURNS = Turns()


async def post_hook(request: web.Request) -> web.Response:
    dialect = DIALECTS[request.path.rpartition("/")[2]]
    backend = request.app[BACKEND]
    call = await _read(request, dialect)
    if call.event:
        events = [admit(event, request[CALLER]) for event in (call.continuation, call.event) if event]
        heard(request, "hook", events)
        verdict = (await backend.submit(events, verdicts=True))[-1].status.verdict
    else:
        verdict = (await backend.status(call.session_id)).verdict
    if call.parent_id and call.moment in ANSWERED:
        parent = (await backend.status(call.parent_id)).verdict
        verdict = parent if is_halt(parent) else verdict
    return web.json_response(reply_to(call, verdict))


async def _read(request: web.Request, dialect: Dialect) -> HookCall:
    body, now, mask = await read_raw(request, _INPUT), datetime.now(UTC), masker_for(request)

    def read(context: Context) -> HookCall:
        payload = _TURNS.explain(dialect, decode_object(body, _INPUT), request[CALLER].name)
        return read_call(dialect, shorten_payload(payload), context, mask, now)

    try:
        context = Context.parse(*(_header(request, name) for name in CONTEXT_HEADERS.values()))
        return await asyncio.to_thread(read, context)
    except InvalidEvent as error:
        raise Refusal(400, str(error)) from None
    except RecursionError:
        raise Refusal(400, "the hook's input is nested too deeply") from None


def _header(request: web.Request, name: str) -> str:
    return request.headers.get(name, "").encode(errors="replace").decode().strip()


FOR_AGENTS = [web.post(hook_path(name), post_hook) for name in DIALECTS]
