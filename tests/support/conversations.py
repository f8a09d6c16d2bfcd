"""An agent's side of a conversation with a model, in each API that the gateway reads."""

import json
import uuid

FAILURE = "make: *** No rule to make target 'all'. Error 2"
_SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}


def new_call_id():
    return f"call_{uuid.uuid4().hex}"


class ChatCompletions:
    path, model = "/v1/chat/completions", "scripted"
    tools = ({"type": "function", "function": {"name": "bash", "parameters": _SCHEMA}},)

    def __init__(self, task="fix the build"):
        self.messages = []
        self.say(task)

    def body(self):
        return {"model": self.model, "tools": list(self.tools), "messages": list(self.messages)}

    def say(self, text, role="user"):
        self.messages.append({"role": role, "content": text})

    def call(self, command="make", result=FAILURE, call_id=None):
        self.calls((command, result, call_id or new_call_id()))

    def calls(self, *calls):
        """Issued together. Each is a command, its result and its id."""
        asked = [
            {"id": id_, "type": "function", "function": {"name": "bash", "arguments": _arguments(command)}}
            for command, _, id_ in calls
        ]
        self.messages.append({"role": "assistant", "content": None, "tool_calls": asked})
        self.messages += [{"role": "tool", "tool_call_id": id_, "content": text} for _, text, id_ in calls]


class AnthropicMessages(ChatCompletions):
    path, model = "/v1/messages", "claude-sonnet-4-5"
    tools = ({"name": "bash", "input_schema": _SCHEMA},)

    def body(self):
        return super().body() | {"max_tokens": 1024}

    def calls(self, *calls):
        asked = [
            {"type": "tool_use", "id": id_, "name": "bash", "input": {"command": command}}
            for command, _, id_ in calls
        ]
        results = [{"type": "tool_result", "tool_use_id": id_, "content": text} for _, text, id_ in calls]
        self.messages += [{"role": "assistant", "content": asked}, {"role": "user", "content": results}]


class Responses(ChatCompletions):
    path = "/v1/responses"
    tools = ({"type": "function", "name": "bash", "parameters": _SCHEMA},)

    def body(self):
        return {"model": self.model, "tools": list(self.tools), "input": list(self.messages), "store": False}

    def calls(self, *calls):
        self.messages += [
            {"type": "function_call", "call_id": id_, "name": "bash", "arguments": _arguments(command)}
            for command, _, id_ in calls
        ]
        self.messages += [
            {"type": "function_call_output", "call_id": id_, "output": text} for _, text, id_ in calls
        ]


class StoredResponses(Responses):
    """Leaves its history with the provider. Set `previous` to each reply's id."""

    previous = None

    def body(self):
        replies = [at for at, item in enumerate(self.messages, 1) if item.get("type") == "function_call"]
        body = super().body() | {"input": self.messages[max(replies, default=0) :], "store": True}
        return body | ({"previous_response_id": self.previous} if self.previous else {})


def _arguments(command):
    return json.dumps({"command": command})


APIS = (ChatCompletions, AnthropicMessages, Responses)
