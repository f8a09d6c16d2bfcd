"""LangChain's `create_agent`, and hand-built LangGraph graphs. One session for each thread."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from spiralwatch.client.adapters.watcher import (
    SpiralStopped,
    Used,
    Watcher,
    calling_a_tool,
    needs_extra,
    record_tokens,
    used,
    warning_for_model,
)
from spiralwatch.client.guard import Guard
from spiralwatch.client.pool import Guards
from spiralwatch.client.process import new_id
from spiralwatch.core import Verdict

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.language_models import LanguageModelInput
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
    from langchain_core.messages.utils import convert_to_messages
    from langchain_core.runnables import Runnable, RunnableLambda, ensure_config
    from langgraph.errors import GraphBubbleUp
    from langgraph.prebuilt.tool_node import ToolCallRequest

_Result = TypeVar("_Result")


class SpiralWatch(AgentMiddleware[Any, Any]):
    """`create_agent(model, tools, middleware=[SpiralWatch()])`. Takes a guard, a pool or their settings.

    A session is a `thread_id`, or else a conversation's first message. The last message of a stopped run has
    `response_metadata["spiralwatch_stopped"]`, which is `force_complete` or `halt`. A watched run that starts
    inside a tool call is the caller's child. A turn's last reply counts when the next turn starts.
    """

    def __init__(self, guards: Guard | Guards | None = None, **settings: Any) -> None:
        self._watcher = Watcher(guards, settings)
        self._summaries: WeakKeyDictionary[Guard, str] = WeakKeyDictionary()

    def watch(self, model: Runnable[LanguageModelInput, Any]) -> Runnable[LanguageModelInput, Any]:
        """For a hand-built graph: `model = SpiralWatch().watch(model.bind_tools(tools))`.

        An exception that ends the run never reaches the messages. To record it too, build the node as
        `ToolNode(tools, wrap_tool_call=watch.wrap_tool_call, awrap_tool_call=watch.awrap_tool_call)`.
        """

        def route(given: LanguageModelInput) -> Any:
            messages = convert_to_messages([given] if isinstance(given, str) else given)
            try:
                warned = [*messages, *self._review(messages)]
            except SpiralStopped as stop:
                return _last_word(stop)
            # A runnable that is returned gets run in the caller's way: sync, async or streaming.
            return RunnableLambda(lambda _: warned) | model

        return RunnableLambda(route, name="spiralwatch")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any] | AIMessage:
        reviewed = self._review_request(request)
        return reviewed if isinstance(reviewed, AIMessage) else handler(reviewed)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any] | AIMessage:
        reviewed = self._review_request(request)
        return reviewed if isinstance(reviewed, AIMessage) else await handler(reviewed)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        with self._watching_call(request):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        with self._watching_call(request):
            return await handler(request)

    def _review_request(self, request: ModelRequest[Any]) -> ModelRequest[Any] | AIMessage:
        try:
            warning = self._review(request.state["messages"])
        except SpiralStopped as stop:
            return _last_word(stop)
        return request.override(messages=[*request.messages, *warning]) if warning else request

    def _review(self, messages: Sequence[BaseMessage]) -> list[HumanMessage]:
        guard = self._guard(messages)
        reply, since = _split_at_last_reply(messages)
        calls = _calls_of(reply)
        if not calls:
            record_tokens(guard, _used_by(reply), _id_of(reply))
        verdicts = []
        for message in since:
            if isinstance(message, HumanMessage) and not _is_summary(message):
                verdicts = [guard.record_message("user", str(message.text), event_id=message.id or new_id())]
            elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
                verdicts.append(_record(guard, reply, call, message.content, message.status == "error"))
        # A summary stays at the head of the history, until the next one takes its place.
        summary = next(filter(_is_summary, messages[:2]), None)
        if summary and self._summaries.get(guard) != _id_of(summary):
            self._summaries[guard] = _id_of(summary)
            verdicts.append(guard.record_compaction(str(summary.text), event_id=_id_of(summary)))
        warning = warning_for_model(guard, verdicts)
        return [HumanMessage(warning)] if warning else []

    @contextmanager
    def _watching_call(self, request: ToolCallRequest) -> Iterator[None]:
        """An exception that nothing handles ends the run, and so never enters the transcript."""
        messages = _messages_in(request.state)
        guard = self._guard(messages)
        try:
            with calling_a_tool(guard):
                yield
        except GraphBubbleUp:  # an interrupt is no failure
            raise
        except Exception as error:
            _record(guard, _split_at_last_reply(messages)[0], request.tool_call, error, True)
            raise

    def _guard(self, messages: Sequence[BaseMessage]) -> Guard:
        thread = ensure_config().get("configurable", {}).get("thread_id")
        if thread is not None:
            return self._watcher.guard(thread)
        opening = next((message for message in messages if not isinstance(message, SystemMessage)), None)
        return self._watcher.guard(_id_of(opening) if opening else new_id())


def _record(guard: Guard, reply: AIMessage, call: Mapping[str, Any], result: Any, failed: bool) -> Verdict:
    batch = _id_of(reply)
    # The event id makes a call count once, however often a retry or a resumed graph shows it to us.
    fields = {"batch_id": batch, "event_id": f"{batch}:{call['id']}"}
    fields |= _used_by(reply) if call["id"] == next(iter(_calls_of(reply)), None) else {}
    return guard.record_action(call["name"] or "", call["args"], result, False if failed else None, **fields)


def _calls_of(reply: AIMessage) -> dict[str | None, Mapping[str, Any]]:
    return {call["id"]: call for call in (*reply.tool_calls, *reply.invalid_tool_calls)}


def _used_by(reply: AIMessage) -> Used:
    if not (usage := reply.usage_metadata):
        return {}
    model = reply.response_metadata.get("model_name") or reply.response_metadata.get("model")
    details = usage.get("input_token_details", {})
    cached, written = details.get("cache_read"), details.get("cache_creation")
    return used(model, usage["input_tokens"], usage["output_tokens"], cached, written)


def _is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def _id_of(message: BaseMessage) -> str:
    message.id = message.id or new_id()  # as LangGraph's own `add_messages` does
    return message.id


def _split_at_last_reply(messages: Sequence[BaseMessage]) -> tuple[AIMessage, Sequence[BaseMessage]]:
    for index in reversed(range(len(messages))):
        if isinstance(reply := messages[index], AIMessage):
            return reply, messages[index + 1 :]
    return AIMessage(""), messages


def _messages_in(state: Any) -> list[BaseMessage]:
    held = state.get("messages", ()) if isinstance(state, Mapping) else getattr(state, "messages", state)
    return [one for one in held if isinstance(one, BaseMessage)] if isinstance(held, Iterable) else []


def _last_word(stop: SpiralStopped) -> AIMessage:
    """A reply with no tool calls ends the graph by its own edges, and leaves the thread fit to go on."""
    return AIMessage(str(stop), response_metadata={"spiralwatch_stopped": stop.verdict.action})
