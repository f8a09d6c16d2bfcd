import subprocess
import sys

from tests.support.tools import free_port


def test_an_unreachable_broker_gets_one_line(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "spiralwatch", "worker", "--broker", address]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"spiralwatch: cannot reach Kafka at {address}")
