"""OTLP over HTTP, for the trace exporters of OpenTelemetry's SDKs and its Collector."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from spiralwatch.formats.spans import NotOtlp
from spiralwatch.formats.spans.otlp_json import read_otlp_json
from spiralwatch.formats.spans.otlp_proto import read_otlp_proto
from spiralwatch.formats.spans.translate import Translation
from spiralwatch.model.api import MAX_BATCH_EVENTS, Problem
from spiralwatch.server.intake import admit, read_body
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.routing import BACKEND, CALLER
from spiralwatch.server.sources import heard

PATH = "/v1/traces"

_PROTOBUF = "application/x-protobuf"
_JSON = "application/json"
_READERS: dict[str, Callable[[bytes], Translation]] = {_PROTOBUF: read_otlp_proto, _JSON: read_otlp_json}


async def post_traces(request: web.Request) -> web.Response:
    body = await read_body(request, tuple(_READERS))
    try:
        translation = await asyncio.to_thread(_READERS[request.content_type], body)
    except NotOtlp as error:
        raise Refusal(400, str(error)) from None
    if len(translation.events) > MAX_BATCH_EVENTS:
        raise Refusal(413, f"the body holds over {MAX_BATCH_EVENTS:,} calls; send smaller batches")
    heard(request, "otlp", translation.events)
    if events := [admit(event, request[CALLER]) for event in translation.events]:
        await request.app[BACKEND].submit(events, verdicts=False)
    answer = ExportTraceServiceResponse()
    if translation.rejected:
        answer.partial_success.rejected_spans = len(translation.rejected)
        answer.partial_success.error_message = str(translation.complaint())
    return _encoded(answer, request)


@web.middleware
async def problems_as_status(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Rewrites this route's refusals, the gate's included, in the form that exporters read."""
    response = await handler(request)
    if request.path != PATH or response.status == 200 or not isinstance(response, web.Response):
        return response
    problem = Problem.model_validate_json(response.text or "")
    rewritten = _encoded(Status(message=problem.error), request)
    response.body, response.content_type, response.charset = rewritten.body, rewritten.content_type, None
    return response


def describe() -> dict[str, Any]:
    """The route's entry in the OpenAPI document."""
    content = {_PROTOBUF: {}, _JSON: {"schema": {"type": "object"}}}
    answers = {
        "200": "An ExportTraceServiceResponse. `partialSuccess` counts any spans that were rejected.",
        "503": "A google.rpc.Status. Send the spans again after Retry-After seconds.",
        "4XX": "A google.rpc.Status. Nothing was kept.",
    }
    return {
        "operationId": "exportTraces",
        "summary": "Send OpenTelemetry spans, as an OTLP ExportTraceServiceRequest.",
        "requestBody": {"required": True, "content": content},
        "responses": {status: {"description": text, "content": content} for status, text in answers.items()},
    }


def _encoded(message: Message, request: web.Request) -> web.Response:
    if request.content_type == _PROTOBUF:
        return web.Response(body=message.SerializeToString(), content_type=_PROTOBUF)
    return web.json_response(MessageToDict(message))


FOR_AGENTS = [web.post(PATH, post_traces)]
