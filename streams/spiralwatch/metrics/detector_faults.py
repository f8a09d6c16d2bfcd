"""How a long-running shell reports a bug in detection."""

from logging import Logger

from spiralwatch.core.engine import place_of
from spiralwatch.metrics.recorders import DetectionMetrics


class DetectorFaults:
    """Counts every fault, and logs the first of each kind."""

    def __init__(self, metrics: DetectionMetrics, log: Logger) -> None:
        self._metrics = metrics
        self._log = log
        self._logged: set[tuple[str, type]] = set()

    def note(self, source: str, error: Exception) -> None:
        self._metrics.count_detector_faults()
        if (fault := (source, type(error))) not in self._logged:
            self._logged.add(fault)
            stack = place_of(error)
            self._log.error("%s raised %s; repeats are only counted\n%s", source, type(error).__name__, stack)
