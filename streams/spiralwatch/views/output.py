"""Standard output that may be a closed pipe, and a progress bar that stays off it."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from spiralwatch.text.terminal import UNWRAPPED

CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.

# JSON lets these through, but terminals act on them and some readers split lines at them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which for us means that a loop was found.
        raise BrokenPipeError


def plain_console() -> Console:
    """Takes no string for markup. In a file or a pipe its lines are long, so that grep finds them whole."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal's encoding has every letter.
    width = None if sys.stdout.isatty() else UNWRAPPED
    return _Console(markup=False, emoji=False, highlight=False, width=width)


@contextmanager
def quiet_on_closed_pipe() -> Iterator[None]:
    """End without a word when the reader has had enough, as in `| head`."""
    try:
        yield
    except BrokenPipeError:
        # Python flushes stdout once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(CLOSED_PIPE) from None


@contextmanager
def byte_progress(total: int | None, *, visible: bool) -> Iterator[tuple[Callable[[int], None], Console]]:
    """Yields a function that advances the bar, and the console that prints above the bar."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (BarColumn(), TaskProgressColumn(), DownloadColumn(), TimeRemainingColumn())
    progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = progress.add_task("", total=total)
    if visible and sys.stderr.isatty():
        progress.start()
    try:
        yield (lambda size: progress.advance(task, size)), console
    finally:
        if progress.live.is_started:
            progress.stop()


def json_line(record: bytes) -> bytes:
    if not record.isascii() or b"\x7f" in record:
        record = _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", record.decode()).encode()
    return record + b"\n"


def write_json_line(record: bytes) -> None:
    """Flushed at once, for whoever reads a live pipe."""
    sys.stdout.buffer.write(json_line(record))
    sys.stdout.buffer.flush()
