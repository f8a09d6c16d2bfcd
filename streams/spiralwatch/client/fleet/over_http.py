"""A guard's events to `spiralwatch serve`, and operators' answers back."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Self

from spiralwatch.client.fleet.transport import LONGEST_RETRY_SECONDS
from spiralwatch.http_client import (
    DEFAULT_URL,
    TOKEN_VARIABLE,
    HttpClient,
    header_token,
    is_web_address,
    trimmed,
)
from spiralwatch.model.api import MAX_BODY_BYTES, Answers, Receipt, session_path
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.signals import Advice
from spiralwatch.text.secrets import excerpt
from spiralwatch.text.terminal import printable

_PATIENCE_SECONDS = 10
_NOT_WORTH_A_RETRY = (400, 413, 422)


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)

    @classmethod
    def at(cls, url: str, token: str | None) -> Self:
        url = trimmed(url).rstrip("/")
        token = header_token(os.environ.get(TOKEN_VARIABLE, "") if token is None else token)
        is_plain = url.isascii() and not any(mark in url for mark in "@?#")
        if is_plain and is_web_address(url):
            return cls(url, token)
        raise ValueError(f"url must look like {DEFAULT_URL}, with no login or query; use token=")


class HttpTransport:
    def __init__(self, server: Server) -> None:
        self._http = HttpClient(
            server.url, server.token, timeout=_PATIENCE_SECONDS, most_bytes=MAX_BODY_BYTES
        )
        self._told_revision = 0
        self._read_revision: int | None = None
        self._retry_at = 0.0

    def write(self, events: Sequence[bytes]) -> dict[int, str]:
        status, body = self._http.request("POST", "/v1/events", b"[%b]" % b",".join(events))
        if status < HTTPStatus.MULTIPLE_CHOICES or status in _NOT_WORTH_A_RETRY:
            with suppress(ValueError):
                return {bad.index: bad.message for bad in Receipt.model_validate_json(body).rejected}
        if status in _NOT_WORTH_A_RETRY:
            return dict.fromkeys(range(len(events)), _describe(status, body))
        raise HTTPException(_describe(status, body))

    def refresh(self) -> None:
        """The server is asked afresh for each session."""

    def start_run(self, session_id: str) -> None:
        """The server gives the answers of the current run alone."""

    def answers(self, session_id: str) -> Sequence[Advice]:
        reply = Answers.model_validate_json(self._get(f"{session_path(session_id)}/answers"))
        self._told_revision = reply.policy_revision
        return reply.answers

    def live_policy(self, is_awaited: bool) -> LivePolicy | None:
        """A server of an earlier release names no revision, and so is never asked for a policy."""
        revision, now = self._told_revision, time.monotonic()
        if revision == self._read_revision or (now < self._retry_at and not is_awaited):
            return None
        self._retry_at = now + LONGEST_RETRY_SECONDS
        live = LivePolicy.model_validate_json(self._get("/v1/policy")) if revision else LivePolicy()
        self._read_revision, self._retry_at = live.revision, 0.0
        return live

    def _get(self, path: str) -> bytes:
        status, body = self._http.request("GET", path)
        if status != HTTPStatus.OK:
            raise HTTPException(_describe(status, body))
        return body


def _describe(status: int, body: bytes) -> str:
    return f"HTTP {status}: {printable(excerpt(body[:2000].decode(errors='replace'), 200))}"
