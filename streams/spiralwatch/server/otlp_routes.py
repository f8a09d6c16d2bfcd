"""OTLP over HTTP, for the exporters of OpenTelemetry's SDKs and its Collector."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.formats.spans import NotOtlp
from spiralwatch.formats.spans.otlp_json import translate_export
from spiralwatch.formats.spans.otlp_proto import read_otlp_proto
from spiralwatch.formats.spans.record import SIGNALS, Signal
from spiralwatch.formats.spans.translate import Translation
from spiralwatch.metrics.otlp_senders import OtlpSenders
from spiralwatch.model.api import MAX_BATCH_EVENTS, Problem
from spiralwatch.server.body_limits import (
    check_json_export,
    check_protobuf_export,
    json_values,
    most_protobuf_values,
)
from spiralwatch.server.intake import admit, read_body
from spiralwatch.server.raw_input import decode_object
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER
from spiralwatch.server.sources import heard_from

SENDERS = web.AppKey("otlp_senders", OtlpSenders)

_LANGFUSE_PATH = "/api/public/otel/v1/traces"
_PATHS: dict[str, Signal] = {**{f"/v1/{signal}": signal for signal in SIGNALS}, _LANGFUSE_PATH: "traces"}
_OPERATIONS = {
    "/v1/traces": ("exportTraces", "Send OpenTelemetry spans, as an OTLP ExportTraceServiceRequest."),
    "/v1/logs": ("exportLogs", "Send OpenTelemetry log records, as an OTLP ExportLogsServiceRequest."),
    "/v1/metrics": (
        "exportMetrics",
        "Metrics are taken and dropped, so that one endpoint suits all signals.",
    ),
    _LANGFUSE_PATH: ("exportLangfuseTraces", "The same as /v1/traces, where Langfuse's SDKs post."),
}
_ANSWERS: dict[Signal, tuple[Callable[..., Message], str]] = {
    "traces": (ExportTraceServiceResponse, "rejected_spans"),
    "logs": (ExportLogsServiceResponse, "rejected_log_records"),
    "metrics": (ExportMetricsServiceResponse, "rejected_data_points"),
}
_PROTOBUF = "application/x-protobuf"
_JSON = "application/json"
_EXPORTS = {"traces": TracesData.DESCRIPTOR, "logs": LogsData.DESCRIPTOR, "metrics": MetricsData.DESCRIPTOR}


async def post_export(request: web.Request) -> web.Response:
    signal, is_json = _PATHS[request.path], request.content_type == _JSON
    body = await read_body(request, json_values if is_json else most_protobuf_values, (_PROTOBUF, _JSON))
    try:
        translation = await asyncio.to_thread(_read_json if is_json else _read_protobuf, body, signal)
    except NotOtlp as error:
        raise Refusal(400, str(error)) from None
    if len(translation.events) > MAX_BATCH_EVENTS:
        raise Refusal(413, f"the body holds over {MAX_BATCH_EVENTS:,} calls; send smaller batches")
    if events := [admit(event, request[CALLER]) for event in translation.events]:
        await request.app[BACKEND].submit(events, verdicts=False)
    heard_from(request, "otlp", translation.senders)
    request.app[SENDERS].note(translation.passed_over, translation.senders)
    answer, counter = _ANSWERS[signal]
    if not translation.rejected:
        return _encoded(answer(), request)
    partial = {counter: len(translation.rejected), "error_message": str(translation.complaint())}
    return _encoded(answer(partial_success=partial), request)


@web.middleware
async def problems_as_status(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Rewrites these routes' refusals, the gate's included, in the form that exporters read."""
    response = await handler(request)
    if request.path not in _PATHS or response.status == 200 or not isinstance(response, web.Response):
        return response
    problem = Problem.model_validate_json(response.text or "")
    rewritten = _encoded(Status(message=problem.error), request)
    response.body, response.content_type, response.charset = rewritten.body, rewritten.content_type, None
    return response


def describe() -> dict[str, Any]:
    """The routes' entries in the OpenAPI document."""
    content = {_PROTOBUF: {}, _JSON: {"schema": {"type": "object"}}}
    answers = {
        "200": "OTLP's response for the signal. `partialSuccess` counts any records that were rejected.",
        "503": "A google.rpc.Status. Send the export again after Retry-After seconds.",
        "4XX": "A google.rpc.Status. Nothing was kept.",
    }
    shared = {
        "requestBody": {"required": True, "content": content},
        "responses": {status: {"description": text, "content": content} for status, text in answers.items()},
    }
    return {
        path: {"post": {"operationId": name, "summary": summary, **shared}}
        for path, (name, summary) in _OPERATIONS.items()
    }


def _read_json(body: bytes, signal: Signal) -> Translation:
    try:
        document = decode_object(body, "the export")
    except RecursionError:
        raise NotOtlp("not OTLP JSON: it is nested too deeply") from None
    check_json_export(document)
    return translate_export(document, signal, len(body))


def _read_protobuf(body: bytes, signal: Signal) -> Translation:
    check_protobuf_export(body, _EXPORTS[signal])
    return read_otlp_proto(body, signal)


def _encoded(message: Message, request: web.Request) -> web.Response:
    if request.content_type == _PROTOBUF:
        return web.Response(body=message.SerializeToString(), content_type=_PROTOBUF)
    return web.json_response(MessageToDict(message))


FOR_AGENTS = [web.post(path, post_export) for path in _PATHS]
