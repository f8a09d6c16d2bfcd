"""Who is calling: tokens, and the checks that keep other sites' pages out."""

import hashlib
import hmac
import ipaddress
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from spiralwatch.formats.encodings import from_windows_1252, to_utf8
from spiralwatch.http_client import trimmed
from spiralwatch.text.os_errors import cause_and_cure

VARIABLES = {"agent": "SPIRALWATCH_AGENT_TOKENS", "operator": "SPIRALWATCH_OPERATOR_TOKENS"}
_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[^:]+))(?::\d+)?")
_MOST_FILE_BYTES = 1024 * 1024
_MOST_NAME_LENGTH = 256


class InvalidTokens(ValueError):
    """Its text never holds a token."""


@dataclass(frozen=True)
class Caller:
    name: str | None
    is_operator: bool


LOCAL_USER = Caller(None, is_operator=True)
"""Whoever reaches a server that has no tokens, and so listens on loopback only."""


class Credential(NamedTuple):
    place: str
    role: str
    name: str
    token: str


class Tokens:
    """Falsy when there are none."""

    def __init__(self, credentials: Iterable[Credential] = ()) -> None:
        self._callers: dict[bytes, Caller] = {}
        for place, role, name, token in credentials:
            if role not in VARIABLES:
                raise InvalidTokens(f"{place}: the role must be agent or operator")
            if not 0 < len(name) <= _MOST_NAME_LENGTH or not name.isprintable():
                raise InvalidTokens(f"{place}: a name is 1 to {_MOST_NAME_LENGTH} printable characters")
            if not _TOKEN.fullmatch(token):
                raise InvalidTokens(
                    f"{place}: a token is 16 to 512 ASCII characters; make one with `openssl rand -hex 24`"
                )
            caller = Caller(name, role == "operator")
            if self._callers.setdefault(_digest(token), caller) != caller:
                raise InvalidTokens(f"{place}: this token is already someone else's; give each its own")

    def __bool__(self) -> bool:
        return bool(self._callers)

    def identify(self, authorization: str) -> Caller | None:
        if not self:
            return LOCAL_USER
        scheme, _, token = authorization.partition(" ")
        given = _digest(trimmed(_password(token) if scheme.lower() == "basic" else token))
        # Every digest is compared in full, so the time taken says nothing of any token.
        found = [caller for known, caller in self._callers.items() if hmac.compare_digest(known, given)]
        return found[0] if found and scheme.lower() in ("bearer", "basic") else None


def load_tokens(path: Path | None, environment: Mapping[str, str]) -> Tokens:
    return Tokens([*(_from_file(path) if path else ()), *_from_variables(environment)])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_loopback(host_header: str) -> bool:
    """A page that points its own name at 127.0.0.1 still sends that name as the Host."""
    match = _HOST.fullmatch(host_header.lower())
    return match is not None and is_loopback(match["v6"] or match["name"])


def is_same_origin(origin: str, host_header: str) -> bool:
    """Either scheme will do, since TLS may have ended at a proxy."""
    return origin.lower() in (f"http://{host_header.lower()}", f"https://{host_header.lower()}")


def _from_file(path: Path) -> list[Credential]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_FILE_BYTES + 1)
    except OSError as error:  # Not the path: SPIRALWATCH_TOKENS is easily given the tokens themselves.
        raise InvalidTokens(f"cannot read the file that --tokens names: {cause_and_cure(error)}") from None
    if len(data) > _MOST_FILE_BYTES:
        raise InvalidTokens(f"{path} is over {_MOST_FILE_BYTES:,} bytes; is it a file of tokens?")
    text = from_windows_1252(b"".join(to_utf8([data]))).decode(errors="replace")
    credentials = []
    for number, line in enumerate(text.splitlines(), 1):
        # A file that was put together from others has their byte order marks inside it.
        words = list(filter(None, map(trimmed, re.split(r"(?:^|\s)#", trimmed(line))[0].split())))
        if len(words) == 3:
            credentials.append(Credential(f"{path}:{number}", words[0].lower(), *words[1:]))
        elif words:
            raise InvalidTokens(f"{path}:{number}: a line is three words: agent or operator, a name, a token")
    if not credentials:
        raise InvalidTokens(f"{path} holds no tokens; add lines such as `operator NAME TOKEN`")
    return credentials


def _from_variables(environment: Mapping[str, str]) -> Iterator[Credential]:
    for role, variable in VARIABLES.items():
        for entry in filter(trimmed, environment.get(variable, "").split(",")):
            name, colon, token = entry.partition(":")
            if not colon:
                raise InvalidTokens(f"{variable}: write NAME:TOKEN, with commas between several")
            yield Credential(variable, role, trimmed(name), trimmed(token))


def _password(credentials: str) -> str:
    """Langfuse's SDKs send their secret key only in this form."""
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
