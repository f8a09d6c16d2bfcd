"""How an operator's command calls a server."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from spiralwatch.cli.common import BAD_INPUT, fail, server_or_fail
from spiralwatch.http_client import TOKEN_VARIABLE, HttpClient
from spiralwatch.model.api import Problem

UNREACHABLE = 1
_PATIENCE_SECONDS = 120
_MOST_BYTES = 256 * 1024 * 1024

Model = TypeVar("Model", bound=BaseModel)


def call(url: str, method: str, path: str, body: BaseModel | None = None) -> bytes:
    """The body of a good reply. Any other ends the command, in the server's words."""
    server = server_or_fail(url)
    http = HttpClient(server.url, server.token, timeout=_PATIENCE_SECONDS, most_bytes=_MOST_BYTES)
    try:
        with closing(http):
            status, reply = http.request(method, path, body.model_dump_json().encode() if body else None)
    except (OSError, HTTPException) as error:
        advice = "start it with `spiralwatch serve` (on Kafka, `serve --broker`), or check --url"
        fail(f"cannot reach {server.url} ({error}); {advice}", UNREACHABLE)
    if status != HTTPStatus.OK:
        code = BAD_INPUT if status < HTTPStatus.INTERNAL_SERVER_ERROR else UNREACHABLE
        fail(f"{server.url}: {_problem(status, reply)}", code)
    return reply


def call_for(model: type[Model], url: str, method: str, path: str, body: BaseModel | None = None) -> Model:
    try:
        return model.model_validate_json(call(url, method, path, body))
    except ValidationError:
        fail(f"{url} does not answer as spiralwatch does; check --url", UNREACHABLE)


def _problem(status: int, reply: bytes) -> str:
    try:
        problem = Problem.model_validate_json(reply).error
    except ValueError:
        problem = f"HTTP {status}; check that --url is a spiralwatch server"
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        problem += f"; put an operator's token in {TOKEN_VARIABLE}"
    return problem
