"""What the guardrail adds to a request through a real LiteLLM proxy, to a model that answers at once.

The server is embedded, on loopback. With no wait for a model the ratios are at their worst, so beside a real
model go by the difference. Reporting a reply's tokens comes after the reply, and is not timed.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from spiralwatch.gateway.watch import Key
from tests.live.isolation import isolate
from tests.live.programs import KEY
from tests.live.proxy import LITELLM, UNWATCHED_KEY, Proxy, post
from tests.live.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, ScriptedModel
from tests.support.conversations import ChatCompletions
from tests.support.servers import Server
from tests.support.tools import wait_until

HISTORIES = (5, 500)  # calls
_REQUESTS, _WARM_UP = 60, 10


def measure():
    if not LITELLM.exists():
        print("Skipping the gateway: `make live` has not installed the LiteLLM proxy.", file=sys.stderr)
        return {}
    done = subprocess.run([sys.executable, "-m", __name__], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def _measure_in_isolation(folder):
    figures = {}
    with (
        ScriptedModel([]) as model,
        Server(folder, tokens=True) as server,
        Proxy(Path(folder, "proxy"), model.url, server.url) as proxy,
    ):
        [connection] = proxy.connections()
        for calls in HISTORIES:
            watched, unwatched = _medians_ms(connection, model, server, calls)
            figures |= {f"gateway ms, {calls} calls": watched, f"bare proxy ms, {calls} calls": unwatched}
    return figures


def _medians_ms(connection, model, server, calls):
    """The same requests with a key that is watched and one that is not. Each brings a new, healthy step."""
    conversation, times = ChatCompletions(), {KEY: [], UNWATCHED_KEY: []}
    session, letters = f"{Key(KEY).owner}/{calls}", random.Random(calls)

    def read_a_file():
        words = ["".join(letters.choices("ghijklmnop", k=7)) for _ in range(250)]
        conversation.call(f"cat {words[0]}", " ".join(words))

    for _ in range(calls):
        read_a_file()
    for number in range(1, _WARM_UP + _REQUESTS + 1):
        del conversation.messages[1:3]
        read_a_file()
        body = json.dumps(conversation.body()).encode()
        model.follow([])
        for key, taken in times.items():
            start = time.perf_counter()
            reply = post(connection, conversation.path, body, key, {"Spiralwatch-Session": str(calls)})
            taken.append(1000 * (time.perf_counter() - start))
            assert reply.status == 200
            _settle(server, session, number)
    assert server.status(session)["spent"]["steps"] == _WARM_UP + _REQUESTS
    return [statistics.median(taken[_WARM_UP:]) for taken in times.values()]


def _settle(server, session, replies):
    """The proxy logs a reply after it has gone out, which must not slow the next request that is timed."""
    time.sleep(0.05)
    wait_until(lambda: server.status(session)["spent"]["tokens"] == replies * (INPUT_TOKENS + OUTPUT_TOKENS))


if __name__ == "__main__":
    isolate()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(_measure_in_isolation(folder)))
