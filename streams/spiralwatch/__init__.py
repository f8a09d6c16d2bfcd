"""spiralwatch catches AI agents going round in circles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spiralwatch.client.guard import Guard
    from spiralwatch.client.pool import Guards
    from spiralwatch.core.verdict import Verdict

__all__ = ["Guard", "Guards", "Verdict"]

_HOMES = {"Guard": "client.guard", "Guards": "client.pool", "Verdict": "core.verdict"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts without loading the models."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
