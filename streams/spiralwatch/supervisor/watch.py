"""Asks a server about the run's session. An agent's token is enough."""

import json
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from http import HTTPStatus
from http.client import HTTPException

from spiralwatch.client.fleet.over_http import Server
from spiralwatch.http_client import TOKEN_VARIABLE, HttpClient, is_transient, within
from spiralwatch.model.api import MAX_BODY_BYTES, SessionReport, session_path
from spiralwatch.supervisor import RunError
from spiralwatch.supervisor.process import signals_held

Fields = Mapping[str, str | None]

END_OF_TURN: Fields = {"type": "message", "role": "assistant"}
"""A reply whose words are unknown. After it, nobody waits for the session."""

_PATIENCE_SECONDS = 5
_WAIT_SECONDS = 20  # less than proxies let a request lie idle
_RETRY_SECONDS = 0.5


class Unreachable(Exception):
    """An outage, which may pass by itself."""


class Watch:
    def __init__(
        self, server: Server, session_id: str, *, enforce: bool, warn: Callable[[str], None]
    ) -> None:
        self.server, self.session_id = server, session_id
        self._enforce, self._warn = enforce, warn
        self._is_lost = self._is_over = False

    def begin(self, opening: Sequence[Fields]) -> SessionReport | None:
        """Starts the session with these events, so that it can be halted before its first step.

        None in an outage. Raises `RunError` if the server refuses us, since that will not pass by itself.
        """
        try:
            if not (report := self._report()).running:
                self._send([{"session_id": self.session_id, **fields} for fields in opening])
                report = self._report()
        except Unreachable as error:
            self._lose(error)
            return None
        return report

    def follow(self, on_stop: Callable[[SessionReport], None]) -> None:
        """Returns after a stop, or once `leave` has been called. It outlasts any outage."""
        has_failed = self._is_lost
        while not self._is_over:
            try:
                report = self._report(0 if has_failed else _WAIT_SECONDS)
            except (Unreachable, RunError) as error:
                if has_failed:  # One wait may have been cut short by a proxy, or by Ctrl-Z.
                    self._lose(error)
                    time.sleep(_RETRY_SECONDS)
                has_failed = True
                continue
            has_failed = False
            if report.stop:
                on_stop(report)
                return
            if self._is_lost and not self._is_over:
                self._is_lost = False
                self._warn("the server is back, and the agent is watched again")

    def leave(self) -> None:
        self._is_over = True

    def latest(self, wait: float = 0) -> SessionReport | None:
        try:
            return self._report(wait)
        except (Unreachable, RunError):
            return None

    def end(self, session_ids: list[str], outcome: str) -> None:
        with suppress(Unreachable, RunError):  # they then end by going idle
            self._send(
                [{"type": "session_end", "session_id": one, "outcome": outcome} for one in session_ids]
            )

    def end_turn(self) -> None:
        with suppress(Unreachable, RunError):
            self._send([{"session_id": self.session_id, **END_OF_TURN}])

    def _lose(self, error: Exception) -> None:
        if not (self._is_lost or self._is_over):
            self._warn(f"the agent goes on unwatched until the server is back: {error}")
        self._is_lost = True

    def _report(self, wait: float = 0) -> SessionReport:
        path = f"{session_path(self.session_id)}/report?wait={wait}&enforce={self._enforce}"
        try:
            return SessionReport.model_validate_json(self._request("GET", path, None, wait))
        except ValueError:
            raise RunError(f"{self.server.url} does not answer as spiralwatch does; check --url") from None

    def _send(self, given: Sequence[Fields]) -> None:
        now = datetime.now(UTC).isoformat()
        events = [{"event_id": uuid.uuid4().hex, "time": now, **fields} for fields in given]
        self._request("POST", "/v1/events?verdict=true", json.dumps(events).encode())

    def _request(self, method: str, path: str, body: bytes | None, wait: float = 0) -> bytes:
        url, patience = self.server.url, wait + _PATIENCE_SECONDS

        def exchange() -> tuple[int, bytes]:
            headers = {"User-Agent": "spiralwatch-run"}
            client = HttpClient(
                url, self.server.token, headers=headers, timeout=patience, most_bytes=MAX_BODY_BYTES
            )
            with closing(client):
                return client.request(method, path, body)

        try:
            with signals_held():
                status, reply = within(patience, exchange)
        except (OSError, HTTPException, UnicodeError) as error:
            raise Unreachable(f"cannot reach {url} ({error})") from None
        if status == HTTPStatus.OK:
            return reply
        if is_transient(status):
            raise Unreachable(f"{url} answered HTTP {status}")
        if status == HTTPStatus.UNAUTHORIZED:
            raise RunError(f"{url} needs a token that it knows; set {TOKEN_VARIABLE} to an agent's")
        raise RunError(f"{url} answered HTTP {status}; check --url, and that the server is of this release")
