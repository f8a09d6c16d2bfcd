"""Runs the Compose services as plain processes, with addresses on loopback and folders of the test's own."""

import json
import os
import re
import subprocess
import urllib.request
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.deploy.files import IMAGE_ENV
from tests.support.tools import free_port, require_tool, wait_until
from tests.support.workers import SPIRALWATCH

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Stack:
    def __init__(self, services, folder):
        self._services = services
        self._folder = folder
        self._processes = {}
        self.addresses = defaultdict(lambda: f"127.0.0.1:{free_port()}")
        """Where each `service:port` of the Compose network is."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name, process in self._processes.items():
            process.kill()
            process.wait()
            print(f"--- {name}\n{(self._folder / f'{name}.log').read_text()[-3000:]}")

    def start_kafka(self, broker):
        """The image's translation of variables into properties."""
        variables = self._services["kafka"]["environment"]
        self.addresses.update({"kafka:9092": broker.address, "kafka:9093": broker.controller_address})
        broker.cluster_id = variables["CLUSTER_ID"]
        broker.properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
                r"[\w.]*:(\d+)", lambda match: self.addresses[f"kafka:{match[1]}"], value
            )
            for name, value in variables.items()
            if name.startswith("KAFKA_")
        }
        broker.start({"log.dirs": broker.folder / "data"})

    def start_ours(self, service, name=None):
        name = name or service
        variables = IMAGE_ENV | self._services[service]["environment"]
        for variable, value in variables.items():
            if variable.endswith("_PORT"):
                variables[variable] = self.addresses[f"{name}:{value}"].partition(":")[2]
            elif variable == "SPIRALWATCH_DB":
                volume = Path(self._folders(service)[str(Path(value).parent)], name)
                volume.mkdir(parents=True)
                variables[variable] = str(volume / Path(value).name)
            else:
                variables[variable] = self._moved(value)
        return self._start(name, [*SPIRALWATCH, *self._services[service]["command"]], variables)

    def start_prometheus(self, workers):
        def adapt(config):
            config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
            for job in config["scrape_configs"]:
                for lookup in job.pop("dns_sd_configs", []):
                    targets = [self.addresses[f"{worker}:{lookup['port']}"] for worker in workers]
                    job["static_configs"] = [{"targets": targets}]

        self._start_monitor("prometheus", "prometheus", adapt)

    def start_alertmanager(self, receiver_url):
        def adapt(config):
            config["global"] = {"pagerduty_url": f"{receiver_url}/pager"}
            config["route"] |= {"group_wait": "0s", "group_interval": "1s"}

        secrets = Path(self._folders("alertmanager")["/run/secrets"])
        (secrets / "slack-url").write_text(f"{receiver_url}/chat")
        (secrets / "pagerduty-key").write_text("key-for-tests")
        self._start_monitor("alertmanager", "prometheus-alertmanager", adapt)

    def request(self, address, path, body=None, headers=None):
        request = urllib.request.Request(f"http://{self.addresses[address]}{path}", body, headers or {})
        with _http.open(request, timeout=30) as response:
            return response.read()

    def query(self, promql):
        """The values that are numbers."""
        answer = json.loads(self.request("prometheus:9090", f"/api/v1/query?{urlencode({'query': promql})}"))
        return [float(found["value"][1]) for found in answer["data"]["result"] if found["value"][1] != "NaN"]

    def wait_until(self, condition, what):
        def met():
            failed = [name for name, process in self._processes.items() if process.poll()]
            assert not failed, f"{failed} exited"
            try:
                return condition()
            except OSError:  # not listening or not ready yet
                return False

        return wait_until(met, what, timeout=120)

    def _start_monitor(self, service, program, adapt):
        folders = self._folders(service)

        def relocated(text):
            paths = "|".join(folders)
            return re.sub(rf"(?<=[= ])({paths})\b", lambda match: folders[match[1]], self._moved(text))

        file = Path(folders[f"/etc/{service}"], f"{service}.yml")
        config = yaml.safe_load(relocated(file.read_text()))
        adapt(config)
        file.write_text(yaml.safe_dump(config))
        [port] = self._services[service]["ports"]
        listen = f"--web.listen-address={self.addresses[f'{service}:' + str(port['target'])]}"
        self._start(
            service, [require_tool(program), *map(relocated, self._services[service]["command"]), listen]
        )

    def _folders(self, service):
        # A named volume's source is relative, and a bind mount's is absolute.
        return {
            mount["target"]: str(self._folder / mount["source"])
            for mount in self._services[service]["volumes"]
        }

    def _moved(self, text):
        published = {
            port["published"]: f"{name}:{port['target']}"
            for name, service in self._services.items()
            for port in service.get("ports", [])
        }
        text = re.sub(r"127\.0\.0\.1:(\d+)", lambda match: published[match[1]], text)
        text = re.sub(rf"\b({'|'.join(self._services)}):\d+", lambda match: self.addresses[match[0]], text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def _start(self, name, command, variables=None):
        with (self._folder / f"{name}.log").open("wb") as log:
            self._processes[name] = subprocess.Popen(
                command, env=os.environ | (variables or {}), cwd=self._folder, stdout=log, stderr=log
            )
        return self._processes[name]
