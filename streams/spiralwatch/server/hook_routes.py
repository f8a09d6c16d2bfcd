"""The hooks of coding agents: a hook's input in, the hook's own kind of reply out."""

import asyncio
import json
import secrets
from datetime import UTC, datetime

from aiohttp import web

from spiralwatch.hooks.calls import Context, HookCall, read_call
from spiralwatch.hooks.dialects import DIALECTS, Dialect
from spiralwatch.hooks.replies import ANSWERED, is_halt, reply_to
from spiralwatch.hooks.shorten import shorten_payload
from spiralwatch.hooks.turns import Turns
from spiralwatch.hooks.wire import CONTEXT_HEADERS, MAX_HOOK_BYTES, hook_path
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.server.intake import admit
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER
from spiralwatch.server.sources import heard
from spiralwatch.text.secrets import Masker

_LOCAL_KEY = secrets.token_bytes(32)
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
    body, now = await _read_body(request), datetime.now(UTC)
    # A token is a key that every server knows and Kafka never sees. With no tokens there is one server.
    token = request.headers.get("Authorization", "") if request[CALLER].name else ""
    mask = Masker(token.encode(errors="replace") or _LOCAL_KEY)

    def read(context: Context) -> HookCall:
        payload = _TURNS.explain(dialect, _decode(body), request[CALLER].name)
        return read_call(dialect, shorten_payload(payload), context, mask, now)

    try:
        context = Context.parse(*(_header(request, name) for name in CONTEXT_HEADERS.values()))
        return await asyncio.to_thread(read, context)
    except InvalidEvent as error:
        raise Refusal(400, str(error)) from None
    except RecursionError:
        raise Refusal(400, "the hook's input is nested too deeply") from None


async def _read_body(request: web.Request) -> bytes:
    if request.content_type != "application/json" or "Content-Encoding" in request.headers:
        raise Refusal(415, "set Content-Type to application/json, and no Content-Encoding")
    too_large = Refusal(413, f"the hook's input is over {MAX_HOOK_BYTES:,} bytes; shorten the tool's output")
    if (request.content_length or 0) > MAX_HOOK_BYTES:
        raise too_large
    try:
        return await request.clone(client_max_size=MAX_HOOK_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None


def _header(request: web.Request, name: str) -> str:
    return request.headers.get(name, "").encode(errors="replace").decode().strip()


def _decode(body: bytes) -> dict[str, object]:
    try:
        payload = json.loads(body.decode(json.detect_encoding(body), errors="replace"), strict=False)
    except ValueError as error:
        raise Refusal(400, f"the hook's input is not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise Refusal(400, "the hook's input must be one JSON object")
    return payload


FOR_AGENTS = [web.post(hook_path(name), post_hook) for name in DIALECTS]
