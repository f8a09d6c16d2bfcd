"""The web application: its routes, and the gate that every request passes."""

import logging
import sqlite3

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CollectorRegistry

from spiralwatch.gateway.notes import Notes
from spiralwatch.metrics.endpoint import monitoring_routes
from spiralwatch.metrics.otlp_senders import OtlpSenders
from spiralwatch.model.api import Problem
from spiralwatch.server import (
    alert_routes,
    console_routes,
    gateway_routes,
    history_routes,
    hook_routes,
    otlp_routes,
    policy_routes,
    session_routes,
    sources,
)
from spiralwatch.server.access import Caller, Tokens, is_same_origin, names_loopback
from spiralwatch.server.backend import Backend, Unavailable
from spiralwatch.server.bodies import BODIES, Bodies, give_back_room
from spiralwatch.server.history_metrics import history_gauges
from spiralwatch.server.openapi import openapi_document
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER, respond

_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def build_app(backend: Backend, tokens: Tokens, registry: CollectorRegistry) -> web.Application:
    document = openapi_document()

    async def openapi(_request: web.Request) -> web.Response:
        return web.json_response(document)

    for_anyone = [
        web.get("/openapi.json", openapi),
        *console_routes.pages(),
        *monitoring_routes(registry, health=lambda: None, readiness=backend.problem),
    ]
    for_agents = [*otlp_routes.FOR_AGENTS, *session_routes.FOR_AGENTS, *hook_routes.FOR_AGENTS]
    for_agents += [*gateway_routes.FOR_AGENTS, *policy_routes.FOR_AGENTS]
    gate = _gate(tokens, _handlers(for_anyone), _handlers(for_agents))
    app = web.Application(middlewares=[otlp_routes.problems_as_status, _errors_as_json, gate, give_back_room])
    app.middlewares.append(history_gauges(registry, backend.database))
    app[BACKEND] = backend
    app[BODIES] = Bodies()
    app[otlp_routes.SENDERS] = OtlpSenders(registry, logging.getLogger("spiralwatch.serve"))
    app[sources.SOURCES] = sources.Sources()
    app[hook_routes.MEMORY] = hook_routes.Memory()
    app[gateway_routes.NOTES] = Notes()
    for_operators = [*session_routes.FOR_OPERATORS, *sources.FOR_OPERATORS, *policy_routes.FOR_OPERATORS]
    app.add_routes([*for_anyone, *for_agents, *for_operators])
    alert_routes.install(app)
    history_routes.install(app)
    app.on_response_prepare.append(_add_headers)
    app.on_shutdown.append(_end_waits)
    return app


def _handlers(routes: list[web.RouteDef]) -> set[object]:
    return {route.handler for route in routes}


def _gate(tokens: Tokens, for_anyone: set[object], for_agents: set[object]) -> Middleware:
    """A route that is in neither set is for operators, so a new one starts out closed."""

    @web.middleware
    async def gate(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not tokens and not names_loopback(request.host):
            raise Refusal(403, "without tokens, this server answers only to localhost or a loopback address")
        if "Origin" in request.headers and not is_same_origin(request.headers["Origin"], request.host):
            raise Refusal(403, "pages from other origins cannot use this server")
        route = request.match_info
        if route.handler not in for_anyone and not route.http_exception:
            caller = request[CALLER] = _identify(request, tokens)
            if not caller.is_operator and route.handler not in for_agents:
                raise Refusal(403, "this route needs an operator's token")
        return await handler(request)

    return gate


def _identify(request: web.Request, tokens: Tokens) -> Caller:
    if caller := tokens.identify(request.headers.get("Authorization", "")):
        return caller
    raise Refusal(401, "send a known token as `Authorization: Bearer TOKEN`")


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        status, message = refusal.status, str(refusal)
    except (Unavailable, sqlite3.OperationalError) as error:
        status, message = 503, str(error)
    except web.HTTPNotFound:
        status, message = 404, "no such route; /openapi.json lists them, and ids must be percent-encoded"
    response = respond(Problem(error=message), status)
    response.headers.update(_EXTRA_HEADERS.get(status, {}))
    if status == 408:
        response.force_close()
    return response


async def _end_waits(app: web.Application) -> None:
    app[BACKEND].changes.close()


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
