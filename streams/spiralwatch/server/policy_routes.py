"""The live policy and the mutes. Guards read them, and only operators change them."""

from datetime import UTC, datetime
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from spiralwatch.formats.policy_file import PolicyError, policy_from
from spiralwatch.model.live_policy import InvalidChange, Proposal
from spiralwatch.model.policy import reason_for
from spiralwatch.model.policy_api import Mutes, NewMute, NewPolicy, Revisions, Rollback, Signed
from spiralwatch.server.body_limits import json_values
from spiralwatch.server.intake import read_body
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER, read_query, respond

Asked = TypeVar("Asked", bound=BaseModel)

_MOST_WITH_SETTINGS = 20


async def get_policy(request: web.Request) -> web.Response:
    return respond(request.app[BACKEND].policy_history.live)


async def get_revisions(request: web.Request) -> web.Response:
    backend = request.app[BACKEND]
    history = backend.policy_history
    older = {
        one.revision for one in [one for one in history.revisions if one.settings][:-_MOST_WITH_SETTINGS]
    }
    revisions = [
        one.model_copy(update={"settings": None}) if one.revision in older else one
        for one in history.revisions
    ]
    pending = backend.policy_pending(history.live.revision)
    return respond(Revisions(revisions=revisions, applied=history.applied, pending=pending))


async def post_policy(request: web.Request) -> web.Response:
    asked = await _read(request, NewPolicy)
    try:
        digest = policy_from(asked.settings).digest
    except PolicyError as error:
        raise Refusal(400, f"the policy was not applied: {error}") from None
    by = _author(request, asked.by)
    return await _change(request, lambda history: history.to_apply(asked.settings, digest, by, asked.note))


async def post_rollback(request: web.Request) -> web.Response:
    asked = await _read(request, Rollback)
    by = _author(request, asked.by)
    return await _change(request, lambda history: history.to_roll_back(asked.to, by, asked.note))


async def list_mutes(request: web.Request) -> web.Response:
    return respond(Mutes(mutes=request.app[BACKEND].policy_history.live.mutes_at(datetime.now(UTC))[::-1]))


async def post_mute(request: web.Request) -> web.Response:
    asked = await _read(request, NewMute)
    by = _author(request, asked.by)
    return await _change(request, lambda history: history.to_mute(asked, asked.until, by, asked.reason))


async def lift_mute(request: web.Request) -> web.Response:
    asked = read_query(request, Signed)
    by = _author(request, asked.by)
    return await _change(request, lambda history: history.to_lift(request.match_info["id"], by, asked.note))


async def _read(request: web.Request, model: type[Asked]) -> Asked:
    try:
        return model.model_validate_json(await read_body(request, json_values))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(
            400, "".join(f"{part!s:.64}: " for part in first["loc"][:2]) + reason_for(first)
        ) from None


def _author(request: web.Request, given: str | None) -> str:
    if name := request[CALLER].name or (given or "").strip():
        return name
    raise Refusal(400, "by: say who makes this change, since this server has no tokens to tell")


async def _change(request: web.Request, propose: Proposal) -> web.Response:
    try:
        return respond(await request.app[BACKEND].change_policy(propose))
    except InvalidChange as error:
        raise Refusal(400, str(error)) from None


FOR_AGENTS = [web.get("/v1/policy", get_policy)]
FOR_OPERATORS = [
    web.post("/v1/policy", post_policy),
    web.get("/v1/policy/revisions", get_revisions),
    web.post("/v1/policy/rollback", post_rollback),
    web.get("/v1/mutes", list_mutes),
    web.post("/v1/mutes", post_mute),
    web.delete("/v1/mutes/{id}", lift_mute),
]
