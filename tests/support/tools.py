"""Outside programs, ports and waiting."""

import os
import shutil
import socket
import time
from pathlib import Path
from typing import NoReturn

DEBIAN_PACKAGES = {
    "java": "default-jre-headless",
    "mvn": "maven",
    "promtool": "prometheus",
    "amtool": "prometheus-alertmanager",
    "node": "nodejs",
    "tsc": "node-typescript",
}
CONDA_PACKAGES = {"docker-compose", "kustomize"}
# Where .ci/run puts those.
CONDA_BIN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "spiralwatch", "tools", "bin")


def how_to_get(name):
    if name in CONDA_PACKAGES:
        return f"`{name}` is not installed; put it on the PATH, or install micromamba and run .ci/run"
    package = DEBIAN_PACKAGES.get(name, name)
    return f"`{name}` is not installed; on Debian or Ubuntu, run `apt-get install {package}`"


def unavailable(reason) -> NoReturn:
    """Skip the test; under CI=true, where everything must run, fail it."""
    import pytest  # here, since `make kafka` runs without it

    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_tool(name):
    """The path of a program that the test cannot do without."""
    return shutil.which(name) or shutil.which(name, path=CONDA_BIN) or unavailable(how_to_get(name))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what="the condition", timeout=90.0):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return result
