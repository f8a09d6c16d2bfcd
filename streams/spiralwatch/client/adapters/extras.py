"""A clear word for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"this adapter needs its extra: pip install 'spiralwatch[{extra}]' ({error})"
        raise ImportError(message, name=error.name) from error
