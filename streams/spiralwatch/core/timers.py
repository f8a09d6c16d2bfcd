"""When sessions fall due. The host that keeps these gives them its own time, in milliseconds."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush


class Timers:
    """One for each session. To move one later, as nearly every event does, costs no work on the heap."""

    def __init__(self) -> None:
        self._due: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []

    def set(self, session_id: str, due: int | None) -> None:
        earlier = self._due.pop(session_id, None)
        if due is None:
            return
        self._due[session_id] = due
        if earlier is None or due < earlier:
            heappush(self._heap, (due, session_id))
        if len(self._heap) > 2 * len(self._due) + 1000:
            self._heap = [(at, name) for name, at in self._due.items()]
            heapify(self._heap)

    def is_any_due(self, now: int) -> bool:
        while self._heap and self._heap[0][0] <= now:
            at, session_id = self._heap[0]
            if (due := self._due.get(session_id)) == at:
                return True
            heappop(self._heap)
            if due is not None:
                heappush(self._heap, (due, session_id))
        return False

    def take_due(self, now: int) -> Iterator[tuple[str, int]]:
        """The earliest first. Each is gone once it has been taken."""
        while self.is_any_due(now):
            due, session_id = heappop(self._heap)
            del self._due[session_id]
            yield session_id, due


class Uptime:
    """Since when a host has been able to hear from agents. Silence counts only from then."""

    _LONGEST_PAUSE_MS = 30_000

    def __init__(self, now: int) -> None:
        self.since = self._noted = now

    def note(self, now: int, *, is_up: bool) -> None:
        """Call it every second or so. A long pause means that the process, or its machine, was frozen."""
        if not is_up or now - self._noted > self._LONGEST_PAUSE_MS:
            self.since = now
        self._noted = now
