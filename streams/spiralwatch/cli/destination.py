"""Where a command's --output goes."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from spiralwatch.cli.common import fail
from spiralwatch.files import atomic_write


def check_output(output: Path, inputs: Iterable[str | Path | None]) -> None:
    """Fail before the work is done, and not after."""
    try:
        if output.is_dir() or not output.parent.is_dir():
            fail(f"{output}: --output must name a file in a folder that exists")
    except OSError as error:
        fail(f"{output}: {error.strerror}")
    for path in filter(None, inputs):
        with suppress(OSError):
            if output.samefile(path):
                fail(f"{output}: --output would overwrite a file that is being read; name another")


@contextmanager
def destination(path: Path | None, *, mode: int) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is replaced only if the block ends well."""
    try:
        if path is None or str(path) == "-":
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
