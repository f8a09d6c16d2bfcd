"""Real `spiralwatch serve` processes."""

import json
import os
import re
import subprocess
import urllib.error
import urllib.request
from email.message import Message
from pathlib import Path
from typing import NamedTuple

from spiralwatch.model.api import session_path
from tests.support.tools import wait_until
from tests.support.workers import SPIRALWATCH

AGENT_TOKEN = "agent-token-for-tests"
OPERATOR_TOKEN = "operator-token-for-tests"
TOKENS = {
    "SPIRALWATCH_AGENT_TOKENS": f"fleet:{AGENT_TOKEN}",
    "SPIRALWATCH_OPERATOR_TOKENS": f"on-call:{OPERATOR_TOKEN}",
}

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Reply(NamedTuple):
    status: int
    headers: Message
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    """`with Server(folder, *flags) as server:` is ready at `server.url`, and is killed on leaving.

    It is embedded unless a flag names a broker. With `tokens=True` it knows AGENT_TOKEN and OPERATOR_TOKEN.
    """

    def __init__(self, folder, *arguments, tokens=False, program=SPIRALWATCH):
        self._program = program
        self.database = Path(folder, "serve.db")
        self._log = Path(folder, "serve.log")
        on_kafka = any(str(argument).startswith("--broker") for argument in arguments)
        self._arguments = [*([] if on_kafka else [f"--db={self.database}"]), *map(str, arguments)]
        self._environment = os.environ | (TOKENS if tokens else {})
        self.port = 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        print(self.log)  # pytest shows it when the test fails

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        """Started again, it keeps its port and its database."""
        self._log.parent.mkdir(parents=True, exist_ok=True)
        command = [*self._program, "serve", f"--port={self.port}", *self._arguments]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        try:
            self.port = int(wait_until(self._announced_port, "the server to listen")[1])
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def open(self, path, body=None, token=OPERATOR_TOKEN, headers=None, timeout=60):
        """A POST if there is a body, which is sent as JSON unless it is bytes."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            return _http.open(
                urllib.request.Request(self.url + path, data, usual | (headers or {})), timeout=timeout
            )
        except urllib.error.HTTPError as error:
            return error

    def request(self, path, body=None, **options):
        with self.open(path, body, **options) as response:
            return Reply(response.status, response.headers, response.read().decode())

    def send(self, events, **options):
        """The verdict on the last session of the events, which are dicts."""
        return self._ok("/v1/events?verdict=true", events, **options)["verdicts"][-1]

    def verdict(self, session_id):
        return self._ok(f"{session_path(session_id)}/verdict")

    def answers(self, session_id):
        return self._ok(f"{session_path(session_id)}/answers")["answers"]

    def status(self, session_id):
        return self._ok(session_path(session_id))

    def control(self, session_id, command, force=False, **fields):
        return self._ok(f"{session_path(session_id)}/control?force={force}", {"command": command, **fields})

    def alerts(self, query=""):
        """Every alert that the query selects, oldest first."""
        found, cursor = [], ""
        while True:
            page = self._ok(f"/v1/alerts?{query}{cursor}")
            found += page["alerts"]
            if not page["next"]:
                return found[::-1]
            cursor = f"&before={page['next']}"

    def _ok(self, path, body=None, **options):
        reply = self.request(path, body, **options)
        assert reply.status == 200, reply.text
        return reply.json

    def _announced_port(self):
        assert self.process.poll() is None, f"the server exited with {self.process.returncode}:\n{self.log}"
        return re.search(r"Serving on http://\S+:(\d+) ", self.log)
