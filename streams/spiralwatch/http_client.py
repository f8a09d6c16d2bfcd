"""How to reach `spiralwatch serve`. Only the standard library, since a hook loads this at every tool call."""

import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection, IncompleteRead
from typing import TypeVar
from urllib.parse import quote, urlsplit

DEFAULT_PORT = 8700
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"
URL_VARIABLE = "SPIRALWATCH_URL"
TOKEN_VARIABLE = "SPIRALWATCH_TOKEN"
SESSION_VARIABLE = "SPIRALWATCH_SESSION"

_LEFT_IN_A_PATH = "/%!$&'()*+,;=:@"
_UNPADDED = re.compile(r"[^\s\ufeff\u200b](?:.*[^\s\ufeff\u200b])?", re.DOTALL)
_VISIBLE_ASCII = re.compile(r"[!-~]*")
_SHORTEST_TOKEN = 16

Result = TypeVar("Result")


def trimmed(text: str) -> str:
    """Without what files and clipboards put round a value: white space, line ends and a byte order mark."""
    return match[0] if (match := _UNPADDED.search(text)) else ""


def header_token(text: str) -> str:
    """A token, trimmed. Raises a `ValueError` that does not quote it, as an HTTP library's would."""
    if not _VISIBLE_ASCII.fullmatch(token := trimmed(text)):
        raise ValueError(
            "spiralwatch's token holds a space, a line break or another character that cannot go into an "
            f"HTTP header; give the token alone (check {TOKEN_VARIABLE})"
        )
    return token


def without_token(refusal: bytes, token: str) -> bytes:
    """A proxy's error page may quote the request, and refusals are logged."""
    return refusal.replace(token.encode(), b"[token]") if len(token) >= _SHORTEST_TOKEN else refusal


def is_web_address(url: str) -> bool:
    """Whether it starts with http:// or https://, names a host and a usable port, and has no spaces."""
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_web and url.isprintable() and " " not in url


def is_same_server(one: str, other: str) -> bool:
    """As far as two addresses tell."""
    spellings = {url.lower().rstrip("/").replace("//localhost:", "//127.0.0.1:") for url in (one, other)}
    return len(spellings) == 1


def is_transient(status: int) -> bool:
    """Whether a reply with this status tells of an outage, which may pass by itself."""
    is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    return is_busy or status >= HTTPStatus.INTERNAL_SERVER_ERROR


class HttpClient:
    """Keeps one connection open. It follows no redirect, so the token goes to that server alone.

    The timeouts are those of the socket. For a limit on a whole request, see `within`.
    """

    def __init__(
        self,
        url: str,
        token: str,
        *,
        most_bytes: int,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        connect_timeout: float | None = None,
    ) -> None:
        parts = urlsplit(url)
        self.host = parts.netloc.rpartition("@")[2]
        self._kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._root = quote(parts.path.rstrip("/"), safe=_LEFT_IN_A_PATH)
        fields = {"Content-Type": "application/json", **(headers or {})}
        self._token = header_token(token)
        if self._token:
            fields["Authorization"] = f"Bearer {self._token}"
        self._headers = {name: value.encode() for name, value in fields.items()}
        self._most_bytes = most_bytes
        self._timeout = timeout
        self._connect_timeout = connect_timeout or timeout
        self._connection: HTTPConnection | None = None

    def request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        """The status, and the reply up to `most_bytes`. Raises `OSError` or `HTTPException`."""
        if self._connection:
            with suppress(OSError, HTTPException):  # the server may have closed it while it lay idle
                return self._exchange(self._connection, method, path, body)
        return self._exchange(self._kind(self.host, timeout=self._connect_timeout), method, path, body)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _exchange(
        self, connection: HTTPConnection, method: str, path: str, body: bytes | None
    ) -> tuple[int, bytes]:
        self._connection = None
        try:
            if connection.sock is None:
                connection.connect()
            connection.sock.settimeout(self._timeout)
            connection.request(method, self._root + path, body, self._headers)
            with connection.getresponse() as response:
                content = response.read(self._most_bytes)
                if response.length and len(content) < self._most_bytes:
                    raise IncompleteRead(content, response.length)
                if response.isclosed():  # read to its end
                    self._connection = connection
                is_refusal = response.status >= HTTPStatus.MULTIPLE_CHOICES
                return response.status, without_token(content, self._token) if is_refusal else content
        finally:
            if not self._connection:
                connection.close()


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """Raises `TimeoutError` if the call takes longer, and leaves it running until the process ends.

    A socket's timeout would not cover a slow name lookup, a trickling reply or a stdin left open.
    """
    outcomes: list[Result | Exception] = []

    def attempt() -> None:
        try:
            outcomes.append(call())
        except Exception as error:
            outcomes.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    outcome = outcomes[0] if outcomes else TimeoutError(f"no answer in {seconds} seconds")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
