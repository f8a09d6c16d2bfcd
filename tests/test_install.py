"""The product as a stranger gets it: installed into a clean environment, away from the checkout.

`make check-install` runs this. SPIRALWATCH_TEST_PYTHON names another interpreter, and SPIRALWATCH_TEST_SOURCE
something other than a wheel built here, such as a git URL.
"""

import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.model.codec import decode_signal, encode_event
from tests.support import servers
from tests.support.plug_ins import EXAMPLE, EXAMPLE_POLICY, undoing
from tests.support.scenarios import FOLDER
from tests.support.workers import Deployment, by_session, expected_signals

pytestmark = pytest.mark.install

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(
        [os.environ.get("SPIRALWATCH_TEST_PYTHON", sys.executable), "-m", "venv", folder], check=True
    )
    pip = [folder / "bin" / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if not (source := os.environ.get("SPIRALWATCH_TEST_SOURCE")):
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run(
        [*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source], check=True
    )
    # Every test here has the example plug-in installed, and only a policy that names it may notice.
    subprocess.run([*pip, "install", "--no-deps", EXAMPLE], check=True)
    return [str(folder / "bin" / "spiralwatch")]


def output(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_demo_and_replay(program, tmp_path):
    assert re.search(r"Caught (\d+) of \1 stuck", output([*program, "demo", "--seconds=0"], tmp_path))
    assert "CYCLE" in output([*program, "replay", FOLDER / "actions" / "alternation.jsonl"], tmp_path)


def test_a_report_has_its_style_sheet(program, tmp_path):
    page = output([*program, "report", FOLDER / "actions" / "alternation.jsonl", "--format=html"], tmp_path)
    assert (ROOT / "streams" / "spiralwatch" / "history" / "report.css").read_text() in page


def test_serve_has_every_file_of_its_console(program, tmp_path, monkeypatch):
    monkeypatch.setattr(servers, "SPIRALWATCH", program)
    monkeypatch.chdir(tmp_path)
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with servers.Server(tmp_path) as server:
        script = re.search(r'src="(/[^"]*/)[^"/]+\.js"', fetch(server.url).read().decode())
        for file in (ROOT / "streams" / "spiralwatch" / "server" / "console").glob("*.[jc]s*"):
            assert fetch(f"{server.url}{script[1]}{file.name}").read() == file.read_bytes()


def test_worker(program, broker, namespace, tmp_path):
    events = list(SimulatedFleet())
    with Deployment(broker, namespace, tmp_path) as deployment:
        deployment.launch(program=program)
        deployment.wait_ready()
        deployment.send(events)
        deployment.wait_drained()
        assert by_session(deployment.signals()) == by_session(expected_signals(events))


def test_the_example_plug_in(program, broker, namespace, tmp_path):
    policy, events = f"--policy={EXAMPLE_POLICY}", undoing()
    (recorded := tmp_path / "events.jsonl").write_bytes(b"\n".join(map(encode_event, events)))
    assert "max_undos = 2" in output([*program, "explain", "UNDONE_EDIT", policy], tmp_path)
    replayed = output([*program, "replay", "--format=jsonl", policy, recorded], tmp_path)
    with Deployment(broker, namespace, tmp_path) as deployment:
        for share in (events[:-1], events[-1:]):  # the second worker has only the stored state to go by
            worker = deployment.launch(policy, program=program)
            deployment.send(share)
            deployment.wait_drained()
            worker.stop()
        (alert,) = deployment.signals()
    assert alert.patterns[0].pattern == "UNDONE_EDIT"
    assert alert == decode_signal(replayed)
