"""Files of OTLP JSON: one export, an array of them, or one a line as a Collector writes them."""

from datetime import UTC, datetime

from spiralwatch.formats.transcripts.base import History, Malformed, Reader
from spiralwatch.formats.transcripts.values import Fields, fields_of, objects_in
from spiralwatch.model.events import Event

_NO_TIME = datetime.min.replace(tzinfo=UTC)
_SIGNALS = ("resourceSpans", "resourceLogs", "resourceMetrics")


class Otlp(Reader):
    name = "OTLP JSON"

    def __init__(self, path: str, first: Fields, history: History) -> None:
        super().__init__(path, first, history)
        self._events: list[Event] = []

    @staticmethod
    def recognises(record: Fields) -> bool:
        export = _export(record)
        return not export.keys().isdisjoint(_SIGNALS) or any(
            "scopeSpans" in batch or "instrumentationLibrarySpans" in batch
            for batch in objects_in(export.get("batches"))
        )

    def read(self, record: Fields) -> None:
        # Most readings have no use for this.
        from spiralwatch.formats.spans import translate_export

        if not self.recognises(record):
            return
        try:
            translation = translate_export(_export(record))
        except ValueError as error:
            raise Malformed(str(error)) from None
        self._events += translation.events
        if translation.rejected:
            raise Malformed(str(translation.complaint()))

    def finish(self) -> list[Event]:
        """Exports are written as they arrive, which is not the order in which their calls ran."""
        return sorted(self._events, key=lambda event: event.time or _NO_TIME)


def _export(record: Fields) -> Fields:
    return fields_of(record.get("trace") or record.get("result")) or record  # Tempo and Jaeger wrap it.
