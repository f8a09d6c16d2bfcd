"""A small agent for `spiralwatch run`. Its arguments are what it does, in order.

fail:N, read:N   N failing calls that are all the same, or N healthy ones
sub:ID           from here on, be that subagent
end              end the session
obey             fail until a verdict says to stop, then say a last word
say:TEXT         print a line
await:FILE       wait until that exists
"""

import json
import os
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

session = {"session_id": os.environ["SPIRALWATCH_SESSION"]}
FAILURE = {
    "type": "tool_action",
    "tool": "bash",
    "args": "make",
    "result": "error: no rule",
    "success": False,
}


def send(*events):
    connection = HTTPConnection(os.environ["SPIRALWATCH_URL"].removeprefix("http://"))
    token = os.environ.get("SPIRALWATCH_TOKEN")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    connection.request("POST", "/v1/events?verdict=true", json.dumps([session | e for e in events]), headers)
    return json.load(connection.getresponse())["verdicts"][0]


for step in sys.argv[1:]:
    match step.split(":", 1):
        case ["fail", count]:
            send(*[FAILURE | {"tokens": 100}] * int(count))
        case ["read", count]:
            files = [f"part{number}.py" for number in range(int(count))]
            send(*({"type": "tool_action", "tool": "read", "args": name, "result": name} for name in files))
        case ["sub", name]:
            parent = session["session_id"]
            session = {"session_id": f"{parent}/{name}", "labels": {"parent": parent}}
        case ["end"]:
            send({"type": "session_end"})
        case ["obey"]:
            while not send(FAILURE)["should_stop"]:
                pass
            send({"type": "message", "role": "assistant", "text": "Stopped."})
        case ["say", text]:
            print(text, flush=True)
        case ["await", path]:
            deadline = time.monotonic() + 120
            while not Path(path).exists() and time.monotonic() < deadline:
                time.sleep(0.01)
        case _:
            sys.exit(f"no such step: {step}")
