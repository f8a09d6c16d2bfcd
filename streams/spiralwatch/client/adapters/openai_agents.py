"""The OpenAI Agents SDK."""

import inspect
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, TypeVar

from spiralwatch.client.adapters.watcher import (
    Used,
    Watcher,
    needs_extra,
    parsed,
    record_tokens,
    used,
    warning_for_model,
)
from spiralwatch.client.diagnostics import log_once
from spiralwatch.client.guard import Guard
from spiralwatch.client.pool import Guards
from spiralwatch.client.process import new_id
from spiralwatch.core import Verdict

with needs_extra("openai-agents"):
    from agents import Agent, ModelResponse, RunConfig, RunContextWrapper, RunHooks, get_current_trace
    from agents.models import get_default_model
    from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs

_Item = Mapping[str, Any]
_Value = TypeVar("_Value")
_ARGUMENT_FIELDS = ("arguments", "input", "action", "operation")  # function, custom, shell and patch calls


class SpiralWatch:
    """`Runner.run(agent, task, run_config=watch.run_config())`. Takes a guard, a pool or their settings."""

    def __init__(self, guards: Guard | Guards | None = None, **settings: Any) -> None:
        self._watcher = Watcher(guards, settings)

    def run_config(
        self,
        session_id: str | None = None,
        base: RunConfig | None = None,
        *,
        parent_session_id: str | None = None,
        task_id: str | None = None,
    ) -> RunConfig:
        """A copy of `base` that watches one session: `session_id`, its `group_id`, or else a new one.

        Make one for each run. The input filter and error formatter of `base` still run. Give
        `parent_session_id` to a run that starts inside a tool; an agent used `as_tool` stays in its caller's
        session. An exception that ends the run (`failure_error_function=None`) is not recorded.
        """
        base = base or RunConfig()
        links = {"parent_session_id": parent_session_id, "task_id": task_id}
        run = _Run(self._watcher, session_id or base.group_id or new_id(), base, links)
        return replace(base, call_model_input_filter=run.review, tool_error_formatter=run.note_error)

    def hooks(self, config: RunConfig) -> RunHooks[Any]:
        """`Runner.run(..., run_config=config, hooks=watch.hooks(config))`. Only hooks are told of tokens.

        If you have hooks of your own, call the `on_llm_end` of these from yours. An agent that is used as a
        tool needs them too: `as_tool(..., hooks=...)`.
        """
        if not isinstance(run := getattr(config.call_model_input_filter, "__self__", None), _Run):
            raise ValueError("give `hooks` the config that `run_config` returned")
        return run


class _Run(RunHooks[Any]):
    def __init__(
        self, watcher: Watcher, session_id: str, base: RunConfig, links: Mapping[str, str | None]
    ) -> None:
        self._watcher, self._session_id, self._base, self._links = watcher, session_id, base, links
        self._errors: dict[str, Exception | str] = {}
        self._used: dict[str, Used] = {}  # by the id of each reply's first call
        self._first_agent: Agent[Any] | None = None

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        model = self._base.model or agent.model or get_default_model()
        name = model if isinstance(model, str) else getattr(model, "model", None)
        counts, cache = response.usage, response.usage.input_tokens_details
        written = getattr(cache, "cache_write_tokens", None)
        usage = used(name, counts.input_tokens, counts.output_tokens, cache.cached_tokens, written)
        if call_id := next(filter(None, (getattr(item, "call_id", "") for item in response.output)), ""):
            self._used[call_id] = usage
        else:
            record_tokens(self._guard(), usage, new_id())

    async def note_error(self, failure: ToolErrorFormatterArgs[Any]) -> str | None:
        """The model is told one fixed sentence for every exception, which would make them all look alike."""
        self._errors[failure.call_id] = failure.error or failure.default_message
        formatter = self._base.tool_error_formatter
        return await _awaited(formatter(failure)) if formatter else None

    async def review(self, data: CallModelData[Any]) -> ModelInputData:
        guard = self._guard()
        self._first_agent = self._first_agent or data.agent
        # An agent that is used as a tool inherits this config, and its task comes from no person.
        asker = "user" if data.agent is self._first_agent else "agent"
        warning = warning_for_model(guard, self._record(guard, data.model_data.input, asker))
        own_filter = self._base.call_model_input_filter
        sent = await _awaited(own_filter(data)) if own_filter else data.model_data
        return replace(sent, input=[*sent.input, {"role": "user", "content": warning}]) if warning else sent

    def _guard(self) -> Guard:
        group = self._base.group_id or getattr(get_current_trace(), "group_id", None)
        # A group's id that names the session already ties its runs together.
        group_id = None if group == self._session_id else group
        return self._watcher.guard(self._session_id, group_id=group_id, **self._links)

    def _record(self, guard: Guard, items: Sequence[_Item], asker: str) -> list[Verdict]:
        since_reply = list(takewhile(_is_news, reversed(items)))[::-1]
        calls = {item["call_id"]: item for item in items if "call_id" in item and not _is_output(item)}
        batch_id = new_id()
        verdicts = []
        for item in since_reply:
            if item.get("role") == "user":
                verdicts = [guard.record_message(asker, _text(item.get("content")))]
            elif _is_output(item):
                verdicts.append(self._record_call(guard, calls.get(item["call_id"], {}), item, batch_id))
        return verdicts

    def _record_call(self, guard: Guard, call: _Item, output: _Item, batch_id: str) -> Verdict:
        if not call:
            log_once("unseen calls", "OpenAI keeps this run's history, so only tools' results are judged")
        name = call.get("name") or call.get("type", "unknown")
        args = parsed(next((call[field] for field in _ARGUMENT_FIELDS if field in call), None))
        fields = {"batch_id": batch_id, **self._used.pop(output["call_id"], {})}
        if (error := self._errors.pop(output["call_id"], None)) is not None:
            return guard.record_action(name, args, error, False, **fields)
        return guard.record_action(name, args, output.get("output"), **fields)


def _is_output(item: _Item) -> bool:
    return "call_id" in item and str(item.get("type")).endswith("_output")


def _is_news(item: _Item) -> bool:
    return _is_output(item) or item.get("role") in ("user", "system", "developer")


def _text(content: Any) -> str:
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content or ())


async def _awaited(value: Awaitable[_Value] | _Value) -> _Value:
    return await value if inspect.isawaitable(value) else value
