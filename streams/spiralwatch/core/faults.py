"""How a bug in a detector is reported. It stops neither the other detectors nor the stream."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable

_log = logging.getLogger("spiralwatch")

FaultHandler = Callable[[str, Exception], None]
"""Takes the pattern or the event type in which the error arose, and the error."""


class PlugInFault(Exception):
    """A rule that a plug-in has broken. Its text is ours and quotes no event, so it is safe to log."""


class FaultLog:
    """A bug tends to strike at every event, so this logs the first of each kind, and then 10, 100, 1,000."""

    def __init__(
        self, log: Callable[[str], None] = _log.error, *, mask: Callable[[str], str] | None = None
    ) -> None:
        """An error's own text may quote an event, so it is logged only if there is a `mask` for it."""
        self.counts = Counter[str]()
        self._log = log
        self._mask = mask
        self._logged: set[tuple[str, type]] = set()

    def __call__(self, source: str, error: Exception) -> None:
        count = self.counts[source] = self.counts[source] + 1
        if (kind := (source, type(error))) not in self._logged:
            self._logged.add(kind)
            stack = "".join(traceback.format_tb(error.__traceback__)).rstrip()
            self._log(f"{source} raised {self._describe(error)}; repeats are only counted\n{stack}")
        elif str(count).rstrip("0") == "1":
            self._log(f"{source} has now failed {count:,} times")

    def _describe(self, error: Exception) -> str:
        name = type(error).__name__
        if isinstance(error, PlugInFault):
            return f"{name}: {error}"
        return f"{name}: {self._mask(str(error))}" if self._mask else name
