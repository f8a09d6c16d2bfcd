"""The product as a stranger gets it: installed into a clean environment, away from the checkout.

`make check-install` runs this. SPIRALWATCH_TEST_PYTHON names another interpreter, and SPIRALWATCH_TEST_SOURCE
something other than a wheel built here, such as a git URL.
"""

import json
import os
import re
import socket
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


def pip(folder, *arguments, **settings):
    command = [folder / "bin" / "python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, env=os.environ | settings)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(
        [os.environ.get("SPIRALWATCH_TEST_PYTHON", sys.executable), "-m", "venv", folder], check=True
    )
    if not (source := os.environ.get("SPIRALWATCH_TEST_SOURCE")):
        pip(folder, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (source,) = folder.glob("*.whl")
    pip(folder, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
    # Every test here has the example plug-in installed, and only a policy that names it may notice.
    pip(folder, "install", "--no-deps", EXAMPLE)
    return [str(folder / "bin" / "spiralwatch")]


def output(command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_demo_and_replay(program, tmp_path):
    assert re.search(r"Caught (\d+) of \1 stuck", output([*program, "demo", "--seconds=0"], tmp_path))
    assert "CYCLE" in output([*program, "replay", FOLDER / "actions" / "alternation.jsonl"], tmp_path)


def kernel_by_doctor(program, folder):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        options = [f"--url=http://127.0.0.1:{deaf.getsockname()[1]}", "--timeout=0.1", "--format=json"]
        done = subprocess.run([*program, "doctor", *options], cwd=folder, capture_output=True)
    [found] = [one for one in json.loads(done.stdout)["findings"] if one["check"] == "kernel"]
    return found["state"], found["what"]


def test_it_has_its_kernel(program, tmp_path):
    assert kernel_by_doctor(program, tmp_path) == ("ok", "steps are read with the native kernel")


def test_with_no_compiler_it_installs_on_pure_python_and_judges_alike(program, tmp_path, monkeypatch):
    replay = [*program, "replay", "--format=jsonl", *sorted((FOLDER / "actions").glob("*.jsonl"))]
    with_the_kernel = output(replay, tmp_path)
    source, target = os.environ.get("SPIRALWATCH_TEST_SOURCE", ROOT), tmp_path / "pure"
    install = [Path(program[0]).parents[1], "install", "--no-deps", "--no-cache-dir", "--no-compile"]
    pip(*install, "--target", target, source, CC=str(tmp_path / "no-compiler"))
    monkeypatch.setenv("PYTHONPATH", str(target))
    assert "Tag: py3-none-any" in next(target.glob("*.dist-info/WHEEL")).read_text()
    state, what = kernel_by_doctor(program, tmp_path)
    assert state == "warning"
    assert "pure Python, not the native kernel, since it was not built" in what
    assert output(replay, tmp_path) == with_the_kernel != ""
    test_demo_and_replay(program, tmp_path)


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
        worker = deployment.launch(program=program)
        deployment.wait_ready()
        assert "Reading steps with the native kernel" in worker.log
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
