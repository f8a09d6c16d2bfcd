"""The native kernel: the few functions that go over every byte of a step, written again in C.

Each is defined by its twin in Python, which is marked `@compiled` and is used where the kernel was not built.
The tests hold the two to equal values, so processes of either kind can share signals and state.
"""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

from spiralwatch.kernel.checksum import checksum_of_sources

SWITCH = "SPIRALWATCH_PURE_PYTHON"

_Function = TypeVar("_Function", bound=Callable[..., Any])

twins: dict[Callable[..., Any], Callable[..., Any]] = {}
"""By each native function in use, its definition."""


def _load() -> tuple[ModuleType | None, str | None]:
    if os.environ.get(SWITCH, "0") not in ("", "0"):
        return None, f"{SWITCH} is set"
    try:
        native = import_module("spiralwatch.kernel._native")
    except ModuleNotFoundError:
        return None, "it was not built for this Python"
    except ImportError as error:
        return None, f"it cannot be loaded: {error}"
    if checksum_of_sources() not in (0, native.CHECKSUM):
        return None, "its sources have changed since it was built"
    return native, None


_native, why_unused = _load()


def compiled(*constants: object) -> Callable[[_Function], _Function]:
    """Use the kernel's function of the same name, which gets `constants` before its arguments."""

    def choose(twin: _Function) -> _Function:
        if _native is None:
            return twin
        function = getattr(_native, twin.__name__)
        function = partial(function, *constants) if constants else function
        twins[function] = twin
        return cast(_Function, function)

    return choose


def describe() -> str:
    return f"pure Python, not the native kernel, since {why_unused}" if why_unused else "the native kernel"
