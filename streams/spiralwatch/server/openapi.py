"""The OpenAPI document, made from the models of the bodies."""

from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, TypeAdapter

from spiralwatch.gateway import wire as gateway
from spiralwatch.hooks.dialects import DIALECTS
from spiralwatch.hooks.wire import CONTEXT_HEADERS, MAX_HOOK_BYTES, hook_path
from spiralwatch.model import api, history, policy_api
from spiralwatch.model.events import Control, Event
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.status import SessionVerdict
from spiralwatch.server import otlp_routes

Json = dict[str, Any]

_REFUSALS = {
    400: "The request is malformed.",
    401: "The token is missing or unknown.",
    403: "The token's role, the Origin or the Host is not allowed.",
    404: "A halt's session is unknown, or the history lacks a false alarm's episode.",
    409: "A halt was not applied, since the session has ended.",
    413: f"Over {api.MAX_BODY_BYTES:,} bytes, as sent or unzipped, or over {api.MAX_BATCH_EVENTS:,} events.",
    415: "The Content-Type is not JSON, x-ndjson or jsonl, or the Content-Encoding not gzip.",
    503: "The events are not known to be durable. Send them again after Retry-After seconds.",
}
_SESSION = {
    "name": "id",
    "in": "path",
    "required": True,
    "description": "The session's id or the group's address, percent-encoded.",
    "schema": {"type": "string"},
}
_LAST_EVENT = {
    "name": "Last-Event-ID",
    "in": "header",
    "description": "Resume after the alert with this signal_id. One no longer kept gives all that are.",
    "schema": {"type": "string"},
}


def openapi_document() -> Json:
    answers = (
        api.Receipt,
        SessionVerdict,
        api.CommandReceipt,
        api.Answers,
        api.SessionReport,
        api.AlertPage,
        api.Overview,
        api.SessionDetail,
        api.SourceList,
        api.Problem,
        gateway.GatewayRuling,
        LivePolicy,
        policy_api.ChangeReceipt,
        policy_api.Revisions,
        policy_api.Mutes,
        history.WasteReport,
        history.EpisodePage,
    )
    asked = (policy_api.NewPolicy, policy_api.Rollback, policy_api.NewMute)
    inputs: list[Any] = [(model, "serialization", TypeAdapter(model)) for model in answers]
    inputs += [
        (model, "validation", TypeAdapter(model))
        for model in (gateway.GatewayRequest, gateway.GatewayReply, *asked)
    ]
    inputs.append(("event", "validation", TypeAdapter(Event)))
    roots, definitions = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    schemas = definitions["$defs"] | {"Event": roots["event", "validation"]}
    schemas["Command"] = _command(schemas[Control.__name__])
    return {
        "openapi": "3.1.0",
        "info": {"title": "spiralwatch", "version": version("spiralwatch")},
        "servers": [{"url": "/"}],
        "security": [{"token": []}],
        "paths": _paths(),
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    }


def _paths() -> Json:
    events = _operation("sendEvents", "Send events.", _json("Receipt"), _query(api.EventsQuery))
    events = _with_body(events, {"oneOf": [_ref("Event"), {"type": "array", "items": _ref("Event")}]})
    events["requestBody"]["content"]["application/x-ndjson"] = {"schema": {"type": "string"}}
    events["responses"]["400"] = {
        "description": "No event was kept.",
        "content": {"application/json": {"schema": {"oneOf": [_ref("Receipt"), _ref("Problem")]}}},
    }
    verdict = _operation("getVerdict", "Where a session stands.", _json("SessionVerdict"), [_SESSION])
    answers = _operation("getAnswers", "A session's latest commands.", _json("Answers"), [_SESSION])
    waiting = [_SESSION, *_query(api.ReportQuery)]
    report = _operation("getReport", "Wait for a stop, and learn the waste.", _json("SessionReport"), waiting)
    command = [_SESSION, *_query(api.CommandQuery)]
    control = _operation(
        "sendCommand", "Operators: command a session or a group.", _json("CommandReceipt"), command
    )
    control["responses"] |= _refusals(404, 409)
    alerts = _operation("listAlerts", "Operators: list alerts.", _json("AlertPage"), _query(api.AlertsQuery))
    sessions = _operation(
        "listSessions",
        "Operators: sessions and groups that need a person.",
        _json("Overview"),
        _query(api.OverviewQuery),
    )
    session = _operation(
        "getSession", "Operators: one session or group in full.", _json("SessionDetail"), [_SESSION]
    )
    sources = _operation("listSources", "Operators: when each source last sent.", _json("SourceList"), [])
    stream = _operation(
        "streamAlerts",
        "Operators: follow alerts as server-sent events.",
        {"text/event-stream": {"schema": {"type": "string"}}},
        [*_query(api.AlertFilter), _LAST_EVENT],
    )
    return {
        "/v1/events": {"post": events},
        **otlp_routes.describe(),
        **{hook_path(name): {"post": _hook(name)} for name in DIALECTS},
        gateway.REQUESTS_PATH: {"post": _gateway("GatewayRequest", "Ask what to do with a model request.")},
        gateway.REPLIES_PATH: {"post": _gateway("GatewayReply", "Report a model's reply.")},
        "/v1/sessions": {"get": sessions},
        "/v1/sessions/{id}": {"get": session},
        "/v1/sessions/{id}/verdict": {"get": verdict},
        "/v1/sessions/{id}/answers": {"get": answers},
        "/v1/sessions/{id}/report": {"get": report},
        "/v1/sessions/{id}/control": {"post": _with_body(control, _ref("Command"))},
        "/v1/alerts": {"get": alerts},
        "/v1/alerts/stream": {"get": stream},
        "/v1/sources": {"get": sources},
        **_policy_paths(),
        **_history_paths(),
        "/openapi.json": _public("getOpenApi", "This document."),
        "/metrics": _public("getMetrics", "Prometheus metrics."),
        "/healthz": _public("getHealth", "200 while the server runs."),
        "/readyz": _public("getReadiness", "200 while events can be made durable, else 503."),
    }


def _policy_paths() -> Json:
    def change(name: str, summary: str, body: str) -> Json:
        return _with_body(_operation(name, f"Operators: {summary}", _json("ChangeReceipt"), []), _ref(body))

    mute = [_SESSION | {"description": "The mute's id."}, *_query(policy_api.Signed)]
    return {
        "/v1/policy": {
            "get": _operation("getPolicy", "The applied policy and the mutes.", _json("LivePolicy"), []),
            "post": change("applyPolicy", "check a policy, and judge by it from now on.", "NewPolicy"),
        },
        "/v1/policy/revisions": {
            "get": _operation("listRevisions", "Operators: every change so far.", _json("Revisions"), [])
        },
        "/v1/policy/rollback": {"post": change("rollBack", "go back to an earlier policy.", "Rollback")},
        "/v1/mutes": {
            "get": _operation("listMutes", "Operators: the mutes in force.", _json("Mutes"), []),
            "post": change("addMute", "drop matching findings for a while.", "NewMute"),
        },
        "/v1/mutes/{id}": {
            "delete": _operation("liftMute", "Operators: end a mute now.", _json("ChangeReceipt"), mute)
        },
    }


def _history_paths() -> Json:
    def reading(name: str, summary: str, content: Json, query: type[BaseModel]) -> Json:
        operation = _operation(name, f"Operators: {summary}", content, _query(query))
        busy = {"description": "Too many readers of the history are waiting.", "content": _json("Problem")}
        return {"get": operation | {"responses": operation["responses"] | {"503": busy}}}

    texts = {f"text/{kind}": {"schema": {"type": "string"}} for kind in ("csv", "html", "plain")}
    formats = _json("WasteReport") | texts
    return {
        "/v1/report": reading("getWasteReport", "what loops have cost.", formats, history.WasteQuery),
        "/v1/episodes": reading(
            "listEpisodes", "list episodes.", _json("EpisodePage"), history.EpisodesQuery
        ),
    }


def _hook(agent: str) -> Json:
    headers = [
        {"name": header, "in": "header", "description": f"As {variable}.", "schema": {"type": "string"}}
        for variable, header in CONTEXT_HEADERS.items()
    ]
    name = f"send{agent.title().replace('-', '')}Hook"
    reply = {"application/json": {"schema": {"type": "object"}}}
    operation = _operation(name, f"Send the input of a {agent} hook, and get its reply.", reply, headers)
    return _with_raw_body(operation, {"type": "object", "required": ["hook_event_name", "session_id"]})


def _gateway(body: str, summary: str) -> Json:
    return _with_raw_body(_operation(f"send{body}", summary, _json("GatewayRuling"), []), _ref(body))


def _with_raw_body(operation: Json, schema: Json) -> Json:
    operation = _with_body(operation, schema)
    operation["responses"]["413"]["description"] = f"Over {MAX_HOOK_BYTES:,} bytes."
    operation["responses"]["415"]["description"] = "The body is not plain application/json."
    return operation


def _operation(name: str, summary: str, content: Json, parameters: list[Json]) -> Json:
    responses = {"200": {"description": "Done.", "content": content}, **_refusals(400, 401, 403)}
    return {"operationId": name, "summary": summary, "parameters": parameters, "responses": responses}


def _with_body(operation: Json, schema: Json) -> Json:
    return operation | {
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
        "responses": operation["responses"] | _refusals(413, 415, 503),
    }


def _public(name: str, summary: str) -> Json:
    responses = {"200": {"description": "Done."}}
    return {"get": {"operationId": name, "summary": summary, "security": [], "responses": responses}}


def _command(control: Json) -> Json:
    """A control event, less what the route supplies."""
    supplied = ("type", "session_id", "if_running")
    fields = {name: field for name, field in control["properties"].items() if name not in supplied}
    return control | {"title": "Command", "properties": fields, "required": ["command"]}


def _query(model: type[BaseModel]) -> list[Json]:
    fields = model.model_json_schema()["properties"]
    return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]


def _refusals(*statuses: int) -> Json:
    return {
        str(status): {"description": _REFUSALS[status], "content": _json("Problem")} for status in statuses
    }


def _json(model: str) -> Json:
    return {"application/json": {"schema": _ref(model)}}


def _ref(model: str) -> Json:
    return {"$ref": f"#/components/schemas/{model}"}
