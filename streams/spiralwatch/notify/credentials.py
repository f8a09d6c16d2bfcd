"""What proves a request to a receiver. No error here repeats a value, since any may be a secret."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from spiralwatch.http_client import trimmed

KEY_BYTES = range(24, 64 + 1)
MAX_HEADER_CHARS = 8192

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,256}", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]+")
_OWN_HEADERS = re.compile(r"content-.*|transfer-encoding|connection|webhook-(id|timestamp|signature)", re.I)


@dataclass(frozen=True, repr=False)
class Credentials:
    headers: Mapping[str, str] = field(default_factory=dict)
    signing_keys: tuple[bytes, ...] = ()

    def headers_for(self, message_id: str, body: bytes, now: float) -> dict[str, str]:
        """The signature is that of Standard Webhooks 1.0.0."""
        headers = {"Content-Type": "application/json", **self.headers}
        if not self.signing_keys:
            return headers
        timestamp = str(int(now))
        content = f"{message_id}.{timestamp}.".encode() + body
        signatures = (base64.b64encode(hmac.digest(key, content, "sha256")) for key in self.signing_keys)
        return headers | {
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{signature.decode()}" for signature in signatures),
        }


def checked_header(name: str, value: str) -> tuple[str, str]:
    name, value = trimmed(name), trimmed(value)
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name is one word, such as Authorization or X-Api-Key")
    if _OWN_HEADERS.fullmatch(name):
        raise ValueError(f"the notifier sets {name} itself; leave it out")
    if not 0 < len(value) <= MAX_HEADER_CHARS:
        raise ValueError(f"a header needs a value, of at most {MAX_HEADER_CHARS:,} characters")
    if not _HEADER_VALUE.fullmatch(value):
        raise ValueError("a header's value cannot hold a line break, or anything but printable ASCII")
    return name, value


def signing_keys(text: str) -> tuple[bytes, ...]:
    """Several secrets, with spaces between, let a receiver change over from one to the next."""
    try:
        encoded = [secret.removeprefix("whsec_").rstrip("=") for secret in trimmed(text).split()]
        keys = tuple(base64.b64decode(one + "=" * (-len(one) % 4), validate=True) for one in encoded)
    except ValueError:
        keys = ()
    if not keys or any(len(key) not in KEY_BYTES for key in keys):
        raise ValueError(
            f"a signing secret is whsec_ and then {KEY_BYTES[0]} to {KEY_BYTES[-1]} random bytes in base64; "
            "make one with `echo whsec_$(openssl rand -base64 32)`"
        )
    return keys
