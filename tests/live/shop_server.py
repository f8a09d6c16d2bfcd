"""An MCP server on standard input and output. Its one tool, `find`, fails for the item "bad"."""

import json
import sys

_SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}}
_FIND = {"name": "find", "description": "Find", "annotations": {"readOnlyHint": True}, "inputSchema": _SCHEMA}


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
        return about | {"protocolVersion": params["protocolVersion"]}
    if method == "tools/call":
        is_bad = params["arguments"]["item"] == "bad"
        return {"content": [{"type": "text", "text": "sold out" if is_bad else "3 left"}], "isError": is_bad}
    return {"tools": [_FIND]} if method == "tools/list" else {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
