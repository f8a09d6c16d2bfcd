"""Passes a hook's input to the server, and prints the reply. Whatever goes wrong, the agent goes on."""

import http.client
import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from spiralwatch.hooks.wire import (
    CONTEXT_HEADERS,
    DEFAULT_URL,
    MAX_HOOK_BYTES,
    TOKEN_VARIABLE,
    hook_url,
)
from spiralwatch.text.terminal import printable

# The rest of the agent's two seconds is for starting Python.
_PATIENCE_SECONDS = 1.4
_SENT_WHOLE_BYTES = 1024 * 1024
_MOST_REPLY_BYTES = 256 * 1024
_STDIN, _STDOUT, _STDERR = range(3)


def forward(arguments: Sequence[str]) -> NoReturn:
    """Always exits with 0: an agent reads other codes as a failure, or as an order to block the call."""
    outcomes: list[bytes | Exception] = []

    def attempt() -> None:
        try:
            outcomes.append(_exchange(arguments))
        except Exception as error:
            outcomes.append(error)

    # A socket's timeout would not cover a slow name lookup, a trickling reply or a stdin left open.
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    outcome = outcomes[0] if outcomes else TimeoutError(f"no answer in {_PATIENCE_SECONDS} seconds")
    with suppress(OSError):
        os.write(_STDOUT, (outcome if isinstance(outcome, bytes) else b"{}") + b"\n")
        if isinstance(outcome, Exception):
            os.write(_STDERR, f"spiralwatch: this step is not watched: {printable(str(outcome))}\n".encode())
    os._exit(0)


def _exchange(arguments: Sequence[str]) -> bytes:
    body = _read_input()
    agent, server = _parse(arguments)
    url = hook_url(server or os.environ.get("SPIRALWATCH_URL") or DEFAULT_URL, agent)
    connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = connect(url.netloc)
    try:
        connection.request("POST", url.path, body, _headers())
        response = connection.getresponse()
        reply = response.read(_MOST_REPLY_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f"cannot reach {url.netloc} ({error}); is `spiralwatch serve` running?") from None
    if response.status != 200:
        raise ValueError(f"the server answered {response.status}: {reply[:300].decode(errors='replace')}")
    with suppress(ValueError):
        if isinstance(fields := json.loads(reply), dict):
            return json.dumps(fields).encode()
    raise ValueError(f"the answer from {url.netloc} is not a hook's reply")


def _parse(arguments: Sequence[str]) -> tuple[str, str | None]:
    words = [
        part for word in arguments for part in (word.split("=", 1) if word.startswith("--url=") else [word])
    ]
    match words:
        case [agent]:
            return agent, None
        case [agent, "--url", server] | ["--url", server, agent]:
            return agent, server
    raise ValueError("the usage is `spiralwatch hook forward NAME [--url URL]`")


def _read_input() -> bytes:
    body = b"".join(iter(lambda: os.read(_STDIN, _SENT_WHOLE_BYTES), b""))
    if len(body) <= _SENT_WHOLE_BYTES:
        return body
    # Parsing holds the interpreter's lock, so the deadline could not cut it short.
    if len(body) > MAX_HOOK_BYTES:
        raise ValueError(f"the hook's input is over {MAX_HOOK_BYTES:,} bytes")
    from spiralwatch.hooks.shorten import shorten_payload

    payload = json.loads(body.decode(json.detect_encoding(body), errors="replace"), strict=False)
    return json.dumps(shorten_payload(payload)).encode() if isinstance(payload, dict) else body


def _headers() -> dict[str, bytes]:
    headers = {header: os.environ.get(variable, "") for variable, header in CONTEXT_HEADERS.items()}
    if token := os.environ.get(TOKEN_VARIABLE):
        headers["Authorization"] = f"Bearer {token}"
    headers["Content-Type"] = "application/json"
    return {name: printable(value.strip()).encode() for name, value in headers.items() if value}
