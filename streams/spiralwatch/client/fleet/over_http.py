"""Talks to `spiralwatch serve`, with the standard library alone."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Self
from urllib.parse import urlsplit

from spiralwatch.model.api import MAX_BODY_BYTES, TOKEN_VARIABLE, Answers, Receipt, session_path
from spiralwatch.model.signals import Advice
from spiralwatch.text.addresses import is_web_address
from spiralwatch.text.secrets import excerpt
from spiralwatch.text.terminal import printable

_PATIENCE_SECONDS = 10
_VISIBLE_ASCII = re.compile(r"[!-~]*")
_NOT_WORTH_A_RETRY = (400, 413, 422)


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)

    @classmethod
    def at(cls, url: str, token: str | None) -> Self:
        url = url.strip().rstrip("/")
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not _VISIBLE_ASCII.fullmatch(token):
            raise ValueError("the token holds a space, or a character that cannot go into an HTTP header")
        is_plain = _VISIBLE_ASCII.fullmatch(url) and not any(mark in url for mark in "@?#")
        if is_plain and is_web_address(url):
            return cls(url, token)
        raise ValueError("url must look like http://127.0.0.1:8700, with no login or query; use token=")


class HttpClient:
    """Keeps one connection open. It follows no redirect, so the token goes to that server alone."""

    def __init__(self, server: Server) -> None:
        self._parts = urlsplit(server.url)
        self._headers = {"Content-Type": "application/json"}
        if server.token:
            self._headers["Authorization"] = f"Bearer {server.token}"
        self._connection: HTTPConnection | None = None

    def write(self, events: Sequence[bytes]) -> dict[int, str]:
        status, body = self._request("POST", "/v1/events", b"[%b]" % b",".join(events))
        if status < HTTPStatus.MULTIPLE_CHOICES or status in _NOT_WORTH_A_RETRY:
            with suppress(ValueError):
                return {bad.index: bad.message for bad in Receipt.model_validate_json(body).rejected}
        if status in _NOT_WORTH_A_RETRY:
            return dict.fromkeys(range(len(events)), _describe(status, body))
        raise HTTPException(_describe(status, body))

    def refresh(self) -> None:
        """The server is asked afresh for each session."""

    def answers(self, session_id: str) -> Sequence[Advice]:
        status, body = self._request("GET", f"{session_path(session_id)}/answers")
        if status != HTTPStatus.OK:
            raise HTTPException(_describe(status, body))
        return Answers.model_validate_json(body).answers

    def _request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        if self._connection:
            with suppress(OSError, HTTPException):  # the server may have closed it while it lay idle
                return self._exchange(self._connection, method, path, body)
        kind = HTTPSConnection if self._parts.scheme == "https" else HTTPConnection
        return self._exchange(kind(self._parts.netloc, timeout=_PATIENCE_SECONDS), method, path, body)

    def _exchange(
        self, connection: HTTPConnection, method: str, path: str, body: bytes | None
    ) -> tuple[int, bytes]:
        self._connection = None
        try:
            connection.request(method, self._parts.path + path, body, self._headers)
            response = connection.getresponse()
            content = response.read(MAX_BODY_BYTES)
            if response.isclosed():  # read to its end
                self._connection = connection
            return response.status, content
        finally:
            if not self._connection:
                connection.close()


def _describe(status: int, body: bytes) -> str:
    return f"HTTP {status}: {printable(excerpt(body[:2000].decode(errors='replace'), 200))}"
