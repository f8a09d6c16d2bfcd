"""The files on a command line: recorded events to read, and --output to write."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeGuard

import typer

from spiralwatch.cli.common import BAD_INPUT, fail, fail_for_refused
from spiralwatch.files import atomic_write
from spiralwatch.formats import BadRecord, read_events, total_bytes
from spiralwatch.model.events import Event
from spiralwatch.text.os_errors import cause_and_cure
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable
from spiralwatch.views.output import byte_progress


class RecordedEvents:
    """Read with a progress bar, and with each problem on stderr."""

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
        """Call it after giving the result of what was read."""
        if self.refused and self.read:
            fail(
                f"{plural(self.refused, 'problem')} in the input, named above; "
                f"the rest ({plural(self.read, 'event')}) was read, and the result covers it"
            )
        if self.refused == 1:  # Its own line has said all.
            raise typer.Exit(BAD_INPUT)
        if self.refused:
            fail_for_refused(self.refused, self.read, "read")


def check_output(output: Path, inputs: Iterable[str | Path | None]) -> None:
    """Fail before the work is done, and not after."""
    try:
        if output.is_dir() or not output.parent.is_dir():
            fail(f"{output}: --output must name a file in a folder that exists")
    except OSError as error:
        fail(f"{output}: {cause_and_cure(error)}")
    for path in filter(None, inputs):
        with suppress(OSError):
            if output.samefile(path):
                fail(f"{output}: --output would overwrite a file that is being read; name another")


def names_a_file(output: Path | None) -> TypeGuard[Path]:
    """Whether --output is other than standard output."""
    return output is not None and str(output) != "-"


@contextmanager
def destination(path: Path | None, *, mode: int) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is replaced only if the block ends well."""
    try:
        if not names_a_file(path):
            yield sys.stdout.buffer
        elif path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as file:
                yield file
        else:
            with atomic_write(path.resolve(), mode=mode) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(
            f"cannot write {path or 'the output'}: {error.strerror or error}; name another file with --output"
        )
