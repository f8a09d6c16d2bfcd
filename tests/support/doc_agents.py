"""What the docs' framework examples take as given: a task, a tool, and a model that is stuck on it."""

import agents
import agents.testing
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.client.adapters.drivers import ScriptedChat

CALLS = 6
TASK = "Find the manual."


def fetch(page: int) -> str:
    """Fetch a page."""
    return "Error: no such page"


class Stage:
    """`names` go into an example, and `finish` runs the agent if the example only built it."""

    @staticmethod
    def for_modules(modules):
        stages = {"langchain": LangChain, "openai_agents": OpenAIAgents, "pydantic_ai": PydanticAI}
        names = (module.rpartition(".")[2] for module in modules)
        return next((stages[name]() for name in names if name in stages), None)

    def __init__(self):
        self.inputs = []
        self.names = {"task": TASK, "tools": [fetch], **self.given()}

    def next_calls(self, shown):
        self.inputs.append(repr(shown))
        return [(f"call_{len(self.inputs)}", {"page": 1})] if len(self.inputs) <= CALLS else []

    @property
    def was_warned(self):
        return "Loop warnings" not in self.inputs[0] and "Loop warnings" in self.inputs[-1]


class LangChain(Stage):
    def given(self):
        return {"model": ScriptedChat(driver=self)}

    def finish(self, names):
        if not self.inputs:
            names["agent"].invoke({"messages": [("user", TASK)]})


class OpenAIAgents(Stage):
    def given(self):
        agents.set_tracing_disabled(True)
        steps = [[agents.testing.function_call("fetch", {"page": 1}, call_id=f"c{n}")] for n in range(CALLS)]
        self.model = agents.testing.ScriptedModel([*steps, [agents.testing.assistant_message("done")]])
        return {"agent": agents.Agent("reader", model=self.model, tools=[agents.function_tool(fetch)])}

    def finish(self, names):
        self.inputs = [repr(call.input) for call in self.model.calls]


class PydanticAI(Stage):
    def given(self):
        async def reply(messages, _info):
            calls = [ToolCallPart("fetch", args, id_) for id_, args in self.next_calls(messages)]
            return ModelResponse(calls or [TextPart("done")])

        return {"model": FunctionModel(reply)}

    def finish(self, names):
        if not self.inputs:
            names["agent"].run_sync(TASK)
