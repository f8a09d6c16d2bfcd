"""pydantic-ai. One session for each conversation."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NoReturn

from spiralwatch.client.adapters.watcher import (
    Used,
    Watcher,
    calling_a_tool,
    needs_extra,
    parsed,
    record_tokens,
    used,
    warning_for_model,
)
from spiralwatch.client.guard import Guard
from spiralwatch.client.pool import Guards
from spiralwatch.core import Verdict

with needs_extra("pydantic-ai"):
    from pydantic_ai import RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        ToolCallPart,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext

_FAILURES = ("failed", "denied", "retried")


class SpiralWatch(AbstractCapability[Any]):
    """`Agent(model, capabilities=[SpiralWatch()])`. Takes a guard, a pool or their settings.

    A session is a `conversation_id`, and a stopped run raises `SpiralStopped`. A watched run that starts
    inside a tool call is the caller's child.
    """

    def __init__(self, guards: Guard | Guards | None = None, **settings: Any) -> None:
        super().__init__()
        self._watcher = Watcher(guards, settings)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        guard = self._guard(ctx)
        reply, since = _split_at_last_reply(ctx.messages)
        calls = {call.tool_call_id: call for call in reply.tool_calls}
        verdicts = []
        for part in (part for message in since for part in message.parts):
            # Later in a run, such parts come from tools and other capabilities, not from a person.
            if isinstance(part, UserPromptPart) and ctx.run_step <= 1:
                verdicts = [guard.record_message("user", _text(part))]
            elif isinstance(part, ToolReturnPart) and (call := calls.get(part.tool_call_id)):
                verdicts.append(_record(guard, reply, call, part.content, part.outcome in _FAILURES))
        if warning := warning_for_model(guard, verdicts):
            request_context.messages = [*request_context.messages, ModelRequest([UserPromptPart(warning)])]
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, response: ModelResponse, **_: Any
    ) -> ModelResponse:
        if not response.tool_calls:
            record_tokens(self._guard(ctx), _used_by(response), response.timestamp.isoformat())
        return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, args: Any, handler: Callable[[Any], Awaitable[Any]], **_: Any
    ) -> Any:
        with calling_a_tool(self._guard(ctx)):
            return await handler(args)

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> NoReturn:
        """An exception that nothing handles ends the run, and so never enters the transcript."""
        _record(self._guard(ctx), _split_at_last_reply(ctx.messages)[0], call, error, True)
        raise error

    def _guard(self, ctx: RunContext[Any]) -> Guard:
        return self._watcher.guard(ctx.conversation_id or ctx.run_id)


def _record(guard: Guard, reply: ModelResponse, call: ToolCallPart, result: Any, failed: bool) -> Verdict:
    batch = reply.timestamp.isoformat()
    # The event id makes a call count once, even if another capability turns its exception into a result.
    fields = {"batch_id": batch, "event_id": f"{batch}:{call.tool_call_id}"}
    is_first = any(call.tool_call_id == first.tool_call_id for first in reply.tool_calls[:1])
    fields |= _used_by(reply) if is_first else {}
    return guard.record_action(
        call.tool_name, parsed(call.args or {}), result, False if failed else None, **fields
    )


def _used_by(reply: ModelResponse) -> Used:
    usage = reply.usage
    cached, written = usage.cache_read_tokens, usage.cache_write_tokens
    return used(reply.model_name, usage.input_tokens, usage.output_tokens, cached, written)


def _split_at_last_reply(messages: Sequence[ModelMessage]) -> tuple[ModelResponse, Sequence[ModelMessage]]:
    for index in reversed(range(len(messages))):
        if isinstance(reply := messages[index], ModelResponse):
            return reply, messages[index + 1 :]
    return ModelResponse([]), messages


def _text(prompt: UserPromptPart) -> str:
    pieces = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    return " ".join(piece for piece in pieces if isinstance(piece, str))
