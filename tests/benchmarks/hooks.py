"""What our hooks add to a step of a real coding agent, whose model is scripted and answers at once.

The server is embedded, on loopback. With no wait for a model the ratios are at their worst, so beside a real
model go by the difference. With command hooks, each step starts Python three times.
"""

import json
import statistics
import subprocess
import sys
import time
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.live.hooked import hooked
from tests.live.isolation import isolate
from tests.live.programs import CODING_AGENTS, PROGRAMS, Sandbox
from tests.live.scripted_model import ScriptedModel
from tests.support.servers import Server

# Each is an agent, and any flags of `hook install`.
SETUPS = (*CODING_AGENTS, "claude-code --command")
_STEPS = 30


def measure():
    if not (PROGRAMS / "npm").is_dir():
        print("The part `hooks` is skipped: `make live` has not installed the agents.", file=sys.stderr)
        return {}
    # The agents run only in a namespace of their own, and the rest of the benchmark stays outside it.
    done = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _step_ms(folder, server, agent, *flags):
    """The median time from one model request to the next. With no server there are no hooks."""
    sandbox, times = Sandbox(folder), []
    sandbox.environment["SPIRALWATCH_SESSION"] = folder.name
    steps = [f"seq {number}00 {number}40" for number in range(1, _STEPS + 1)]
    with ScriptedModel(steps, lambda _: times.append(time.perf_counter())) as model:
        sandbox.run(*hooked(sandbox, agent, model.url, server and server.url, *flags))
    assert len(times) == _STEPS + 1
    assert not server or server.status(folder.name)["spent"]["steps"] == _STEPS
    return 1000 * statistics.median(later - earlier for earlier, later in pairwise(times))


if __name__ == "__main__":
    isolate()
    figures = {}
    with redirect_stdout(sys.stderr), TemporaryDirectory() as folder, Server(folder) as server:
        for number, setup in enumerate(SETUPS):
            words = setup.split()
            figures[f"{setup} bare ms"] = _step_ms(Path(folder, f"bare-{number}"), None, *words)
            figures[f"{setup} hooked ms"] = _step_ms(Path(folder, f"hooked-{number}"), server, *words)
    print(json.dumps(figures))
