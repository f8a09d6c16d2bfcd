"""Events from the files on a command line, with a progress bar and each problem on stderr."""

from collections.abc import Iterator

import typer

from spiralwatch.cli.common import BAD_INPUT, fail, warn
from spiralwatch.formats import BadRecord, read_events, total_bytes
from spiralwatch.model.events import Event
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable
from spiralwatch.views.output import byte_progress


class RecordedEvents:
    def __init__(self, files: list[str], *, show_progress: bool = True) -> None:
        self.read = 0
        self.refused = 0
        self._files = files
        self._files_opened = 0
        self._show_progress = show_progress

    def __iter__(self) -> Iterator[Event]:
        with byte_progress(total_bytes(self._files), visible=self._show_progress) as (advance, stderr):
            items = read_events(self._files, advance, lambda note: stderr.out(printable(note)), self._on_file)
            for item in items:
                if isinstance(item, BadRecord):
                    self.refused += 1
                    stderr.out(printable(str(item)))
                else:
                    self.read += 1
                    yield item

    def by_file(self) -> Iterator[tuple[int, Event]]:
        """Each event, after a number that tells its file from the one before."""
        return ((self._files_opened, event) for event in self)

    def _on_file(self) -> None:
        self._files_opened += 1

    def fail_if_empty(self, verb: str) -> None:
        if not self.read:
            self.exit_if_any_refused()
            fail(f"the input holds no event, so there is nothing to {verb}; `spiralwatch export` writes some")

    def exit_if_any_refused(self) -> None:
        if self.refused:
            warn(f"{plural(self.refused, 'problem')} in the input; {plural(self.read, 'event')} read")
            raise typer.Exit(BAD_INPUT)
