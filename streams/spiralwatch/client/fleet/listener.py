"""The thread that asks for operators' answers, and for the live policy."""

import threading
import time

from spiralwatch.client.diagnostics import log_notes, log_once
from spiralwatch.client.fleet.following import FleetPolicy
from spiralwatch.client.fleet.inbox import Inbox, Inboxes
from spiralwatch.client.fleet.transport import FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS, AnswerSource
from spiralwatch.client.fleet.waiting import Bell, wait_for

_BUSY_SECONDS = 1.0
_IDLE_SECONDS = 30.0
_BETWEEN_ROUNDS_SECONDS = 0.02
_REST_PER_SECOND_LOST = 10


class Listener:
    """Asks each second for a session at work, and less often the longer it has been idle."""

    def __init__(self, source: AnswerSource, policy: FleetPolicy, name: str) -> None:
        self._source = source
        self._policy = policy
        self._name = name
        self._inboxes = Inboxes()
        self._wake = Bell()
        self._policy_rests_until = 0.0
        threading.Thread(target=self._run, name="spiralwatch-listener", daemon=True).start()

    def add(self, inbox: Inbox) -> None:
        self._inboxes.add(inbox)
        self._wake.ring()

    def catch_up(self, inbox: Inbox, timeout: float) -> bool:
        """Wait until the inbox holds every answer published before now, and the policy of now is in force."""
        inbox.wanted_at = now = time.monotonic()
        self._wake.ring()
        return wait_for(lambda: inbox.asked_at >= now, timeout)

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            self._wake.clear()
            try:
                self._ask_those_due()
            except Exception as error:  # nothing may end this thread
                problem = f"cannot hear operators' answers from {self._name}, and will keep trying: {error}"
                log_once(f"hear {self._name}", problem)
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            else:
                pause = FIRST_RETRY_SECONDS
                time.sleep(_BETWEEN_ROUNDS_SECONDS)
                self._wake.wait(_BUSY_SECONDS / 4)

    def _ask_those_due(self) -> None:
        now = time.monotonic()
        due = [inbox for inbox in self._inboxes if _is_due(inbox, now)]
        if due:
            self._source.refresh()
        # The least recently tried go first, so that one session's failure cannot starve the others.
        for inbox in sorted(due, key=lambda inbox: inbox.tried_at):
            inbox.tried_at = now
            if (boundaries := inbox.boundaries) != inbox.looked_up_at:
                self._source.start_run(inbox.session_id)
                inbox.looked_up_at = boundaries
            inbox.deliver(self._source.answers(inbox.session_id))
            self._follow_policy(inbox)
            inbox.asked_at = now

    def _follow_policy(self, inbox: Inbox) -> None:
        """Engines are built here, in no agent's thread."""
        if time.monotonic() >= self._policy_rests_until:
            self._read_policy(is_awaited=inbox.wanted_at > inbox.asked_at)
        inbox.follower.catch_up()
        log_notes()

    def _read_policy(self, is_awaited: bool) -> None:
        """Answers wait meanwhile, so a read that is slow to fail is tried that much less often."""
        began = time.monotonic()
        try:
            live = self._source.live_policy(is_awaited)
        except Exception as error:
            problem = f"cannot read the live policy from {self._name}, and will keep trying: {error}"
            log_once(f"follow {self._name}", problem)
            self._policy_rests_until = began + _REST_PER_SECOND_LOST * (time.monotonic() - began)
        else:
            if live is not None and live != self._policy.live:
                self._policy.live = live


def _is_due(inbox: Inbox, now: float) -> bool:
    if inbox.wanted_at > inbox.asked_at:
        return True
    interval = min(max((now - inbox.active_at) / 10, _BUSY_SECONDS), _IDLE_SECONDS)
    return not inbox.ended and now - inbox.asked_at >= interval
