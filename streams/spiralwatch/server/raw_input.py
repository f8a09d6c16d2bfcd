"""What hooks and gateways pass on from an agent: large, loosely encoded, and with its secrets still in.

A mask ends in a short keyed digest, so that calls which differ only in a secret stay different. A server with
no tokens makes a new key at each start.
"""

import json
import secrets

from aiohttp import web

from spiralwatch.hooks.wire import MAX_HOOK_BYTES
from spiralwatch.server.bodies import Limit, receive
from spiralwatch.server.body_limits import json_values
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER
from spiralwatch.text.secrets import Masker

_LOCAL_KEY = secrets.token_bytes(32)


async def read_raw(request: web.Request, what: str) -> bytes:
    if request.content_type != "application/json" or "Content-Encoding" in request.headers:
        raise Refusal(415, "set Content-Type to application/json, and no Content-Encoding")
    complaint = f"{what} is over {MAX_HOOK_BYTES:,} bytes; shorten the tool's output"
    return await receive(request, Limit(MAX_HOOK_BYTES, complaint), json_values)


def decode_object(body: bytes, what: str) -> dict[str, object]:
    try:
        payload = json.loads(body.decode(json.detect_encoding(body), errors="replace"), strict=False)
    except ValueError as error:
        raise Refusal(400, f"{what} is not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise Refusal(400, f"{what} must be one JSON object")
    return payload


def masker_for(request: web.Request) -> Masker:
    """A token is a key that every server knows and Kafka never sees. With no tokens there is one server."""
    token = request.headers.get("Authorization", "") if request[CALLER].name else ""
    return request.app[BACKEND].masking.masker(token.encode(errors="replace") or _LOCAL_KEY)
