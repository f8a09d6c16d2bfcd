"""Checks a server, the token, and who has sent to it."""

import json
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPException

from spiralwatch.client.fleet.over_http import Server
from spiralwatch.doctor.findings import Finding, ago, in_time, judging, live_policy, sending
from spiralwatch.http_client import TOKEN_VARIABLE, HttpClient
from spiralwatch.model.api import MAX_BODY_BYTES, Problem, SessionReport, Source, SourceList, session_path
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.policy_api import Revisions

_SOURCES = "/v1/sources"
_START_ONE = "start `spiralwatch serve`, or give the right --url; `spiralwatch run` starts its own"
_WHY_NO_EVENT = {
    "otlp": "switch on the agent's tool spans or logs, and let no sampler drop them",
    "hook": "run `spiralwatch hook install` again",
}


def check_server(server: Server, seconds: float) -> list[Finding]:
    late = f"{server.url} did not answer in {seconds:g} s"
    cure = "check the address, any firewall or proxy on the way, and the server's log"
    return in_time(seconds, _checked(server), lambda: Finding("server", "failed", late, cure))


def _checked(server: Server) -> Iterator[Finding]:
    try:
        yield (reached := _identify(server.url))
        if reached.state == "ok":
            yield from _with_token(server)
    except ssl.SSLCertVerificationError as error:
        what = f"{server.url} has a certificate that is not trusted ({error.verify_message})"
        yield Finding("server", "failed", what, "name the certificate of its authority in SSL_CERT_FILE")
    except ssl.SSLError:
        what = f"{server.url} does not speak TLS"
        yield Finding("server", "failed", what, "use http://, or the address of its TLS proxy")
    except (OSError, UnicodeError) as error:
        yield Finding("server", "failed", f"cannot reach {server.url} ({error})", _START_ONE)
    except (HTTPException, ValueError):  # their text may quote the reply
        what = f"{server.url} does not answer as spiralwatch does"
        yield Finding("server", "failed", what, "give the --url that `spiralwatch serve` prints")


def _identify(url: str) -> Finding:
    """With no token, which goes only to what has proved to be our server."""
    status, body = _get(url, "/openapi.json")
    if status == HTTPStatus.FORBIDDEN:
        what = f"{url} refuses this name: {Problem.model_validate_json(body).error}"
        return Finding("server", "failed", what, "use 127.0.0.1, or start the server with --tokens")
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        what = f"{url} answered HTTP {status}"
        return Finding("server", "failed", what, "check that the server behind that proxy is running")
    match json.loads(body):
        case {"info": {"title": "spiralwatch", "version": version}, "paths": dict(paths)}:
            if _SOURCES in paths:
                return Finding("server", "ok", f"spiralwatch {version} answers at {url}")
            return Finding("server", "failed", f"{url} is of an earlier release", "upgrade and restart it")
    raise ValueError


def _with_token(server: Server) -> Iterator[Finding]:
    status, body = _get(server.url, _SOURCES)
    if status == HTTPStatus.OK:
        yield Finding("token", "ok", "the server has no tokens, so whoever reaches it is an operator")
    elif not server.token:
        yield Finding(
            "token", "failed", "the server needs a token", f"set {TOKEN_VARIABLE} to one of its own"
        )
        return
    else:
        status, body = _get(server.url, _SOURCES, server.token)
        if status == HTTPStatus.UNAUTHORIZED:
            cure = (
                "copy it from the server's --tokens, and restart the server if it was added since its start"
            )
            yield Finding("token", "failed", f"the server does not know {TOKEN_VARIABLE}", cure)
            return
        kind = "an agent's" if status == HTTPStatus.FORBIDDEN else "an operator's, which can lift a halt"
        yield Finding("token", "ok", f"{TOKEN_VARIABLE} is {kind}")
    yield judging(_trouble(server))
    if status == HTTPStatus.FORBIDDEN:
        cure = f"to see them, set {TOKEN_VARIABLE} to an operator's"
        yield Finding("source", "warning", "an agent's token cannot list the sources", cure)
        return
    yield from _policy(server)
    listed = SourceList.model_validate_json(body)
    yield from map(_source, listed.sources)
    if not listed.sources:
        what = f"nothing has sent an event since the server started, {ago(listed.since)}"
        yield Finding("source", "warning", what, "let an agent make a tool call, and ask again")


def _trouble(server: Server) -> str | None:
    """The report on any id has it, and asking starts no session."""
    _, body = _get(server.url, f"{session_path('doctor')}/report", server.token)
    with suppress(ValueError):
        return Problem.model_validate_json(body).error
    return SessionReport.model_validate_json(body).trouble


def _policy(server: Server) -> list[Finding]:
    """A server of an earlier release has no such routes."""
    status, body = _get(server.url, "/v1/policy", server.token)
    if status != HTTPStatus.OK:
        return []
    live, pending = LivePolicy.model_validate_json(body), None
    with suppress(ValueError):  # a history may be longer than what is read here
        _, body = _get(server.url, "/v1/policy/revisions", server.token)
        pending = Revisions.model_validate_json(body).pending
    return live_policy(live, pending)


def _source(source: Source) -> Finding:
    subject = f"{source.name} ({source.way})"
    if source.last_event:
        return sending(subject, source.events, source.last_event)
    what = f"heard {ago(source.last_heard)}, but nothing that it has sent made an event"
    cure = _WHY_NO_EVENT.get(source.way, "read `rejected` in the answers that it gets")
    return Finding("source", "warning", what, cure, subject)


def _get(url: str, path: str, token: str = "") -> tuple[int, bytes]:
    with closing(HttpClient(url, token, most_bytes=MAX_BODY_BYTES)) as client:
        return client.request("GET", path)
