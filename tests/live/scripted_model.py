"""A model that follows a script, in the APIs of Anthropic, OpenAI (both of them) and Gemini."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
LAST_WORDS = "That is all."
# What each program calls its shell, and the argument that takes the command.
_SHELLS = {"Bash": "command", "bash": "command", "exec_command": "cmd", "run_shell_command": "command"}


class Call(NamedTuple):
    tool: str
    args: dict
    namespace: str = ""
    """The Responses API groups tools, such as those of one MCP server."""


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    def holds(self, text):
        return json.dumps(text)[1:-1] in json.dumps(self.body)


class ScriptedModel:
    """`with ScriptedModel(steps) as model:` answers at `model.url`. After the last step it says LAST_WORDS.

    A step is a shell command, or a Call of any other tool. `before_reply(n)` runs once request n has come.
    `requests` holds those that offer a shell. The rest, such as one for a title, are in `side_requests`.
    """

    def __init__(self, steps, before_reply=lambda number: None):
        self._lock = threading.Lock()
        self.follow(steps, before_reply)

    def follow(self, steps, before_reply=lambda number: None):
        """Starts again on another script, at the same address."""
        self.requests, self.side_requests = [], []
        self._steps, self._before_reply = iter(steps), before_reply

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def next_call(self, request):
        offered = json.dumps(request.body.get("tools"))
        shell = next((name for name in _SHELLS if f'"name": "{name}"' in offered), None)
        if not shell:
            self.side_requests.append(request)
            return None
        with self._lock:
            self.requests.append(request)
            number, step = len(self.requests), next(self._steps, None)
        self._before_reply(number)
        if not isinstance(step, str):
            return step
        described = {"description": "Run it"} if shell.lower() == "bash" else {}
        return Call(shell, {_SHELLS[shell]: step, **described})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send("application/json", '{"data": [], "models": []}')

    def do_HEAD(self):
        self._send("application/json", "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        route = self.path.partition("?")[0]
        api = next((api for ending, api in _APIS.items() if route.endswith(ending)), None)
        if not api:  # all else that these programs post is a request to count tokens
            self._send("application/json", '{"input_tokens": 100, "totalTokens": 100}')
            return
        call = self.server.model.next_call(Request(self.path, dict(self.headers), body))
        whole, events = api(call, uuid.uuid4().hex, body.get("model"))
        if body.get("stream") or "streamGenerateContent" in route:
            self._send("text/event-stream", "".join(map(_as_event, events)))
        else:
            self._send("application/json", json.dumps(whole))

    def _send(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


# Each API gives its reply twice: whole, and as the events of a stream.


def _anthropic(call, unique, model):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{unique}", "name": call.tool, "input": call.args}
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call.args)}
    else:
        block = {"type": "text", "text": LAST_WORDS}
        empty, delta = {"text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    opening = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": model, "usage": usage}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return opening | ending | {"content": [block]}, [
        {"type": "message_start", "message": opening | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _chat_completions(call, unique, model):
    message = {"role": "assistant", "content": None if call else LAST_WORDS}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.args)}
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{unique}", "type": "function", "function": function}
        ]
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total}
    chunk = {"id": f"chatcmpl-{unique}", "object": "chat.completion.chunk", "created": 1, "model": model}
    ending = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    return chunk | {
        "object": "chat.completion",
        "choices": [ending | {"message": message}],
        "usage": usage,
    }, [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [ending | {"delta": {}}], "usage": usage},
        "[DONE]",
    ]


def _responses(call, unique, model):
    if call:
        item = {"type": "function_call", "id": f"fc_{unique}", "call_id": f"call_{unique}", "name": call.tool}
        item["arguments"] = json.dumps(call.args)
        item |= {"namespace": call.namespace} if call.namespace else {}
    else:
        words = {"type": "output_text", "text": LAST_WORDS, "annotations": []}
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": [words]}
    item["status"] = "completed"
    opening = {"id": f"resp_{unique}", "object": "response", "created_at": 1, "model": model, "output": []}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    whole = opening | {"status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": opening},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _gemini(call, _unique, _model):
    part = {"functionCall": {"name": call.tool, "args": call.args}} if call else {"text": LAST_WORDS}
    whole = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }
    return whole, [whole]


_APIS = {
    "/messages": _anthropic,
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    "enerateContent": _gemini,
}
