"""What the adapters share.

Each one acts just before a model call, and reads what the transcript has gained since the model last spoke.
There every framework has already turned bad arguments and handled errors into results, and parallel calls
stand in a fixed order.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import orjson

from spiralwatch.client.feedback import warning_text
from spiralwatch.client.guard import Guard
from spiralwatch.client.pool import Guards
from spiralwatch.core import Verdict

Used = dict[str, Any]

_caller: ContextVar[str | None] = ContextVar("spiralwatch_caller", default=None)


class SpiralStopped(Exception):
    """The run was ended by `force_complete` under `enforce`, or by an operator's halt.

    It has the `session_id` and the `verdict`. A person's next turn lifts `force_complete`, but not a halt.
    """

    def __init__(self, session_id: str, verdict: Verdict) -> None:
        super().__init__(session_id, verdict)
        self.session_id, self.verdict = session_id, verdict

    def __str__(self) -> str:
        return f"spiralwatch stopped this run. {warning_text(self.verdict)}"


class Watcher:
    """Finds each conversation's guard: the one that was given, or its own from a pool."""

    def __init__(self, guards: Guard | Guards | None, settings: Mapping[str, Any]) -> None:
        if guards is not None and settings:
            raise ValueError(f"give {', '.join(settings)} to the Guard or Guards, not beside it")
        self.guards = Guards(**settings) if guards is None else guards

    def guard(self, session_id: object, **links: str | None) -> Guard:
        """A session that starts inside another's tool call is its child."""
        if isinstance(self.guards, Guard):
            return self.guards
        if not links.get("parent_session_id") and (caller := _caller.get()) != str(session_id):
            links["parent_session_id"] = caller
        return self.guards.get(session_id, **{field: value for field, value in links.items() if value})


@contextmanager
def calling_a_tool(guard: Guard) -> Iterator[None]:
    token = _caller.set(guard.session_id)
    try:
        yield
    finally:
        _caller.reset(token)


def warning_for_model(guard: Guard, verdicts: Iterable[Verdict]) -> str:
    """Given the verdicts since the last model call or person's turn. Raises if the run must stop."""
    for verdict in [guard.verdict, *verdicts]:
        if verdict.should_stop:
            raise SpiralStopped(guard.session_id, verdict)
    return guard.get_loop_warnings_context()


def used(model: str | None, prompt: int, output: int, cached: int | None, written: int | None) -> Used:
    """An event's fields for one model call. Empty if the provider counted nothing."""
    counts = {"input_tokens": prompt, "output_tokens": output}
    cache = {"cached_tokens": cached, "cache_write_tokens": written}
    return {"model": model, **counts, **cache} if prompt or output else {}


def record_tokens(guard: Guard, usage: Used, event_id: str) -> None:
    """For a reply that made no call. Any other's tokens go with its first call."""
    if usage:
        guard.record_message("system", event_id=event_id, **usage)


def parsed(arguments: Any) -> Any:
    """A model's JSON as values, so that spacing and key order do not matter. Broken JSON stays text."""
    try:
        return orjson.loads(arguments) if isinstance(arguments, str) else arguments
    except orjson.JSONDecodeError:
        return arguments


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """A clear word for a framework that is not installed."""
    try:
        yield
    except ImportError as error:
        message = f"this adapter needs its extra: pip install 'spiralwatch[{extra}]' ({error})"
        raise ImportError(message, name=error.name) from error
