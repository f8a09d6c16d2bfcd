"""What must differ between a process and its forks."""

import itertools
import os
from typing import Protocol
from weakref import WeakSet


class Forkable(Protocol):
    def _after_fork(self) -> None:
        """Replace locks and threads: a child inherits the first in any state, and the second not at all."""


_forkables: WeakSet[Forkable] = WeakSet()
_prefix = os.urandom(8).hex()
_numbers = itertools.count(1)


def new_id() -> str:
    """Unique across processes, and much cheaper than a UUID."""
    return f"{_prefix}-{next(_numbers)}"


def renew_after_fork(forkable: Forkable) -> None:
    _forkables.add(forkable)


def _in_child() -> None:
    global _prefix
    _prefix = os.urandom(8).hex()
    for forkable in list(_forkables):
        forkable._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
