"""Posts notices. An address may be a secret, so no error here repeats any part of one."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import aiohttp

from spiralwatch.notify.notice import Notice
from spiralwatch.notify.payloads import Json, for_alertmanager

TIMEOUT_SECONDS = 10
LONGEST_PAUSE_SECONDS = 60
_LONGEST_RETRY_AFTER = 600

Request = tuple[list[Notice], Json | list[Json] | None]
"""Notices, and the body that delivers them. None means that this receiver has no use for them."""


class Receiver(Protocol):
    @property
    def url(self) -> str: ...

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]: ...


@dataclass(frozen=True)
class Alertmanager:
    base_url: str = field(repr=False)
    console: str | None

    @property
    def url(self) -> str:
        return self.base_url.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]:
        if notices:
            yield notices, [for_alertmanager(notice, self.console, now) for notice in notices]


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    console: str | None
    shape: Callable[[Notice, str | None], Json]

    def requests(self, notices: list[Notice], now: float) -> Iterator[Request]:
        for notice in notices:
            is_news = notice.occasion not in ("reminder", "lapsed", "dropped")
            yield [notice], self.shape(notice, self.console) if is_news else None


class Undelivered(Exception):
    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after

    def pause(self, failures: int) -> float:
        """The seconds to wait after this many failures running."""
        back_off = min(0.5 * 2.0 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS)
        return max(back_off, min(self.retry_after, _LONGEST_RETRY_AFTER))


async def post(http: aiohttp.ClientSession, url: str, body: Json | list[Json]) -> None:
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    try:
        # A redirect would turn the POST into a GET, which could succeed and deliver nothing.
        async with http.post(url, json=body, timeout=timeout, allow_redirects=False) as response:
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
        seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0
        raise Undelivered(f"HTTP {status}{cure}", seconds)
