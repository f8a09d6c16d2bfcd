"""The real LiteLLM proxy with the guardrail, in front of a scripted model."""

import json
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from tests.live.programs import KEY, PYTHON, Sandbox
from tests.support.servers import AGENT_TOKEN, Reply
from tests.support.tools import free_port, wait_until

LITELLM = PYTHON.with_name("litellm")
UNWATCHED_KEY = "unwatched"
_SOURCES = Path(__file__).parents[2] / "streams"


class Proxy:
    """`with Proxy(folder, model_url, server_url) as proxy:` is ready at `proxy.url`. Any key is good."""

    def __init__(self, folder, model_url, server_url, workers=1):
        self._sandbox, self._workers = Sandbox(folder), workers
        self._log = Path(folder, "proxy.log")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._sandbox.write("config.yaml", _config(model_url, server_url))
        shutil.copy(Path(__file__).with_name("proxy_auth.py"), self._sandbox.home)

    def __enter__(self):
        flags = [f"--port={self.port}", f"--num_workers={self._workers}", "--keepalive_timeout=600"]
        variables = {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_MASTER_KEY": f"sk-{secrets.token_hex(32)}",
            "PYTHONPATH": str(_SOURCES),
            "SPIRALWATCH_TOKEN": AGENT_TOKEN,
            "TIMEOUT_WORKER_HEALTHCHECK": "300",  # A worker that is slow to start is not dead.
        }
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [LITELLM, f"--config={self._sandbox.home}/config.yaml", "--host=127.0.0.1", *flags],
                cwd=self._sandbox.work,
                env=self._sandbox.environment | variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_until(self._is_ready, "the proxy to start", timeout=280)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def connections(self):
        """An open one to each worker process."""
        found = {}

        def try_another():
            connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
            connection.request("GET", "/v1/models", headers=_headers(KEY) | {"x-which-worker": "?"})
            connection.getresponse().read()
            if found.setdefault((self._sandbox.work / "worker").read_text(), connection) is not connection:
                connection.close()
            return len(found) == self._workers

        wait_until(try_another, "each worker to take a connection")
        return list(found.values())

    def _is_ready(self):
        assert self._process.poll() is None, f"the proxy exited:\n{self.log}"
        is_listening = "Uvicorn running on" in self.log
        return is_listening and self.log.count("Application startup complete") >= self._workers


def post(connection, path, body, key=KEY, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body)
    connection.request("POST", path, data, _headers(key) | (headers or {}))
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read().decode())


def _headers(key):
    return {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}


def _config(model_url, server_url):
    models = {
        "scripted": ("openai/gpt-4.1", f"{model_url}/v1"),
        "spare": ("openai/gpt-4.1-mini", f"{model_url}/v1"),
        "claude-*": ("anthropic/claude-*", model_url),
    }
    guardrail = {
        "guardrail": "spiralwatch.gateway.litellm.Guardrail",
        "mode": "pre_call",
        "default_on": True,
        "api_base": server_url,
        "api_key": "os.environ/SPIRALWATCH_TOKEN",
        "timeout": 10,  # so that a busy machine loses no step
    }
    return {
        "model_list": [
            {"model_name": name, "litellm_params": {"model": model, "api_base": url, "api_key": KEY}}
            for name, (model, url) in models.items()
        ],
        "guardrails": [{"guardrail_name": "spiralwatch", "litellm_params": guardrail}],
        # A refusal must set off neither of these.
        "router_settings": {"num_retries": 2, "default_fallbacks": ["spare"]},
        "general_settings": {"custom_auth": "proxy_auth.look_up"},
    }
