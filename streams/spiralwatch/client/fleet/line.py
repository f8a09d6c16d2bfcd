"""One guard's share of a link."""

import time
from collections.abc import Iterator, Mapping

from spiralwatch.client.fleet.digests import without_content
from spiralwatch.client.fleet.link import Link
from spiralwatch.client.trouble import Counts
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Control, Event
from spiralwatch.model.policy import Policy


class Line:
    def __init__(self, link: Link, session_id: str, policy: Policy, send_content: bool) -> None:
        self._link = link
        self._inbox = link.open_inbox(session_id)
        self._policy = policy
        self._send_content = send_content

    def send(self, event: Event, counts: Counts, signs: Mapping[str, float] | None) -> None:
        if isinstance(event, Control):  # an agent does not speak for an operator
            return
        self._inbox.ended = event.type == "session_end"
        outgoing = event if self._send_content else without_content(event, self._policy, signs)
        if outgoing:
            self._link.send(encode_event(outgoing), counts)

    def commands(self) -> Iterator[Control]:
        """Takes the answers that have come since the last call."""
        self._link.resume()
        self._inbox.active_at = time.monotonic()
        while self._inbox.commands:
            yield self._inbox.commands.popleft()

    def flush(self, timeout: float) -> bool:
        return self._link.flush(self._inbox, timeout)
