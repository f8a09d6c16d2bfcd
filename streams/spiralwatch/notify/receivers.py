"""Posts notices. An address may be a secret, so no error here repeats any part of one."""

import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, get_args
from urllib.parse import urlsplit

import aiohttp

from spiralwatch.http_client import is_web_address, trimmed
from spiralwatch.notify.credentials import Credentials, checked_header, signing_keys
from spiralwatch.notify.notice import Notice, digest
from spiralwatch.notify.payloads import Json, for_alertmanager, for_slack, for_webhook

TIMEOUT_SECONDS = 10
LONGEST_PAUSE_SECONDS = 60
_LONGEST_RETRY_AFTER = 600
RESEND_SECONDS = 60
RESOLVED_SECONDS = 15 * 60  # as in Prometheus

Kind = Literal["alertmanager", "slack", "webhook"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Request = tuple[list[Notice], Json | list[Json] | None]
"""Notices, and the body that delivers them. None means that this receiver has no use for them."""


class Receiver(Protocol):
    @property
    def url(self) -> str: ...

    @property
    def credentials(self) -> Credentials: ...

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]:
        """The next is asked for only once the last has been delivered."""


class _Resolution(NamedTuple):
    alert: Json
    first_sent: float
    last_sent: float


@dataclass(frozen=True)
class Alertmanager:
    """A resolution is sent again for a while, since a replica may have missed it."""

    base_url: str = field(repr=False)
    console: str | None
    credentials: Credentials = field(default_factory=Credentials)
    _resolutions: dict[str, _Resolution] = field(default_factory=dict, init=False, repr=False, compare=False)
    """By their labels, which are an alert's identity."""

    @property
    def url(self) -> str:
        parts = urlsplit(self.base_url)
        root = parts.path.rstrip("/").removesuffix("/api/v2/alerts")
        return parts._replace(path=f"{root}/api/v2/alerts").geturl()

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]:
        alerts = [for_alertmanager(notice, self.console, now) for notice in notices]
        kept, news = self._resolutions, [str(alert["labels"]) for alert in alerts]
        # An alert that fires again must not be ended by its last resolution.
        for labels in [*news, *(key for key, old in kept.items() if now - old.first_sent > RESOLVED_SECONDS)]:
            kept.pop(labels, None)
        again = {labels: old for labels, old in kept.items() if now - old.last_sent >= RESEND_SECONDS}
        if alerts or again:
            yield notices, [*alerts, *(old.alert for old in again.values())]
        kept.update((labels, old._replace(last_sent=now)) for labels, old in again.items())
        for notice, labels, alert in zip(notices, news, alerts, strict=True):
            if not notice.firing:
                kept[labels] = _Resolution(alert, now, now)


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    console: str | None
    shape: Callable[[Notice, str | None], Json]
    credentials: Credentials = field(default_factory=Credentials)

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]:
        for notice in notices:
            is_news = notice.occasion not in ("reminder", "lapsed", "dropped")
            yield [notice], self.shape(notice, self.console) if is_news else None


def new_receiver(
    kind: Kind,
    url: str,
    console: str | None,
    headers: Collection[tuple[str, str]] = (),
    signing_secret: str | None = None,
) -> Receiver:
    """Raises a `ValueError` for what could never be delivered."""
    url = checked_url(f"the {kind} receiver", url)
    checked = dict(checked_header(*header) for header in headers)
    names = {name.lower() for name in checked}
    if len(names) < len(headers):
        raise ValueError("a header is given twice; join its values with a comma")
    if "authorization" in names and "@" in urlsplit(url).netloc:
        raise ValueError("give a login in the URL or an Authorization header, and not both")
    if signing_secret is not None and kind == "alertmanager":
        raise ValueError("Alertmanager checks no signature; give it a header in place of the signing secret")
    credentials = Credentials(checked, () if signing_secret is None else signing_keys(signing_secret))
    if kind == "alertmanager":
        return Alertmanager(url, console, credentials)
    return Webhook(url, console, for_slack if kind == "slack" else for_webhook, credentials)


def checked_url(subject: str, url: str) -> str:
    if not is_web_address(url := trimmed(url)):
        raise ValueError(
            f"{subject} needs a URL that starts with http:// or https://, names a host and has no spaces"
        )
    return url


class Undelivered(Exception):
    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after

    def pause(self, failures: int) -> float:
        """The seconds to wait after this many failures running."""
        back_off = min(0.5 * 2.0 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS)
        return max(back_off, min(self.retry_after, _LONGEST_RETRY_AFTER))


async def post(
    http: aiohttp.ClientSession, receiver: Receiver, notices: list[Notice], body: Json | list[Json]
) -> None:
    text = json.dumps(body)
    # A retry has the same id, even after a restart. Two episodes' messages for Slack may read the same.
    message_id = "msg_" + digest(text, *(f"{notice.id} {notice.since}" for notice in notices))
    data = text.encode()
    headers = receiver.credentials.headers_for(message_id, data, time.time())
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    try:
        # A redirect would turn the POST into a GET, which could succeed and deliver nothing.
        async with http.post(
            receiver.url, data=data, headers=headers, timeout=timeout, allow_redirects=False
        ) as response:
            status, retry_after = response.status, response.headers.get("Retry-After", "")
    except TimeoutError:
        raise Undelivered(f"no answer for {TIMEOUT_SECONDS} s") from None
    except aiohttp.ClientSSLError:
        raise Undelivered("TLS failed; check the receiver's certificate") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        code = getattr(error, "errno", None) or 0
        raise Undelivered(os.strerror(code) if code > 0 else type(error).__name__) from None
    if not 200 <= status < 300:
        cure = "" if status >= 500 or status == 429 else "; check the URL"
        if status in (401, 403):
            cure += ", and any header or signing secret"
        seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0
        raise Undelivered(f"HTTP {status}{cure}", seconds)
