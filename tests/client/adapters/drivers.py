"""Each real framework behind one face: a model that follows a script, and one tool.

A script is a list of batches, and a batch is the `page` argument of each parallel call of `fetch`.
"""

import asyncio
from itertools import count

import agents
import agents.testing
import pydantic_ai
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from spiralwatch.client.adapters import SpiralStopped, langchain, openai_agents
from spiralwatch.client.adapters import pydantic_ai as pydantic_adapter

MISSING, CRASHES, HALTS = 404, 500, 999
MODEL, USED = "ours", {"input_tokens": 1000, "output_tokens": 50}


class Driver:
    def __init__(self, guards, asynchronous):
        self.guards, self.asynchronous = guards, asynchronous
        self.inputs = []
        self._ids = count()

        def fetch(page: int) -> str:
            """Fetch a page."""
            if page == CRASHES:
                raise RuntimeError("disk on fire")
            if page == HALTS:
                guards["chat"].record({"type": "control", "command": "halt"})
            return "Error: no such page" if page == MISSING else f"Chapter {page} of the manual"

        self.build(fetch)

    def run(self, script, session="chat"):
        """Returns "done", or the words with which the run was stopped."""
        self.inputs = []
        self.script = [[(f"call_{next(self._ids)}", {"page": page}) for page in batch] for batch in script]
        try:
            return self.converse(session)
        except SpiralStopped as stop:
            return str(stop)

    def next_calls(self, shown):
        self.inputs.append(repr(shown))
        return self.script.pop(0) if self.script else []

    def call(self, sync, asynchronous, *arguments, **options):
        if self.asynchronous:
            return asyncio.run(asynchronous(*arguments, **options))
        return sync(*arguments, **options)


class ScriptedChat(BaseChatModel):
    driver: object
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        calls = [{"name": "fetch", "id": id_, "args": args} for id_, args in self.driver.next_calls(messages)]
        reply = AIMessage("" if calls else "done", tool_calls=calls, response_metadata={"model_name": MODEL})
        reply.usage_metadata = USED | {"total_tokens": 1050, "input_token_details": {"cache_read": 600}}
        return ChatResult(generations=[ChatGeneration(message=reply)])


class LangChain(Driver):
    def build(self, fetch):
        watch, model = langchain.SpiralWatch(self.guards), ScriptedChat(driver=self)
        self.graph = create_agent(model, [fetch], middleware=[watch], checkpointer=InMemorySaver())

    def converse(self, session):
        config = {"configurable": {"thread_id": session}, "recursion_limit": 200}
        state = self.call(self.graph.invoke, self.graph.ainvoke, {"messages": [("user", "go")]}, config)
        return state["messages"][-1].content


class LangGraph(LangChain):
    def build(self, fetch):
        watch = langchain.SpiralWatch(self.guards)
        model = watch.watch(ScriptedChat(driver=self))

        def think(state):
            return {"messages": [model.invoke(state["messages"])]}

        async def think_async(state):
            return {"messages": [await model.ainvoke(state["messages"])]}

        tools = ToolNode([fetch], wrap_tool_call=watch.wrap_tool_call, awrap_tool_call=watch.awrap_tool_call)
        graph = StateGraph(MessagesState)
        graph.add_node("model", think_async if self.asynchronous else think).add_node("tools", tools)
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", tools_condition)
        self.graph = graph.compile(checkpointer=InMemorySaver())


class OpenAIAgents(Driver):
    def build(self, fetch):
        self.watch, self.tool = openai_agents.SpiralWatch(self.guards), agents.function_tool(fetch)
        self.base = agents.RunConfig(tracing_disabled=True)

    def converse(self, session):
        steps = [
            [agents.testing.function_call("fetch", args, call_id=id_) for id_, args in batch]
            for batch in self.script
        ]
        usage = agents.Usage(1, **USED)
        usage.input_tokens_details.cached_tokens = 600
        steps.append([agents.testing.assistant_message("done")])
        model = agents.testing.ScriptedModel([{"output": step, "usage": usage} for step in steps])
        model.model = MODEL
        agent = agents.Agent("reader", model=model, tools=[self.tool])
        config = self.watch.run_config(session, self.base)
        options = {"run_config": config, "hooks": self.watch.hooks(config), "max_turns": 100}
        try:
            return self.call(agents.Runner.run_sync, agents.Runner.run, agent, "go", **options).final_output
        finally:
            self.inputs = [repr(call.input) for call in model.calls]


class PydanticAI(Driver):
    def build(self, fetch):
        async def reply(messages, _info):
            calls = [ToolCallPart("fetch", args, id_) for id_, args in self.next_calls(messages)]
            usage = pydantic_ai.RequestUsage(**USED, cache_read_tokens=600)
            return ModelResponse(calls or [TextPart("done")], usage=usage)

        watch = pydantic_adapter.SpiralWatch(self.guards)
        model = FunctionModel(reply, model_name=MODEL)
        self.agent = pydantic_ai.Agent(model, tools=[fetch], retries=9, capabilities=[watch])

    def converse(self, session):
        self.result = self.call(self.agent.run_sync, self.agent.run, "go", conversation_id=session)
        return self.result.output
