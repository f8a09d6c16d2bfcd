import pytest

from spiralwatch.fingerprint.intent import Waiting
from tests.fingerprint.test_noise import read


@pytest.mark.parametrize(
    ("tool", "args", "result", "waiting"),
    [
        ("job", 7, {"status": "IN_PROGRESS"}, Waiting.PENDING),
        ("job", 7, "Auftrag läuft", Waiting.PENDING),
        ("job", 7, "任务处理中", Waiting.PENDING),
        ("get", 7, "HTTP 429", Waiting.OUTAGE),
        ("get", 7, {"status": 503}, Waiting.OUTAGE),
        ("send_mail", 7, "Error: rate limit exceeded", Waiting.OUTAGE),
        ("bash", {"command": "cd x && sleep 30; cat log"}, "", Waiting.PAUSE),
        ("waitForSelector", "#a", "", Waiting.PAUSE),
        ("terminal", {"keystrokes": "", "duration": 30}, "$", Waiting.PAUSE),
        ("bash", {"command": "grep sleep a.py"}, "", Waiting.NO),
        ("bash", "ls", "pending.txt ratelimit.py", Waiting.NO),
        ("bash", "test", "Running tests\nall good", Waiting.NO),
        ("bash", "up", "Error: the server is not running", Waiting.NO),
        ("bash", "wc", "a.py: 503 lines", Waiting.NO),
        ("bash", "test", "Running 3 tests\nok", Waiting.NO),
        ("bash", "run", "ImportError: cannot import name 'RateLimiter'", Waiting.NO),
        ("bash", "run", "FAILED tests/test_throttle.py::test_a", Waiting.NO),
        ("bash", "run", "error: call of overloaded 'f(int)' is ambiguous", Waiting.NO),
        ("send_mail", 7, "queued", Waiting.NO),
        ("read", 7, "pending\n" + "text " * 200, Waiting.NO),
    ],
)
def test_waits(tool, args, result, waiting):
    assert read(args, result, tool).waiting == waiting


@pytest.mark.parametrize(
    ("tool", "command", "edit"),
    [
        ("MultiEdit", None, True),
        ("crm.update_customer", None, True),
        ("get_update_log", None, False),
        ("str_replace_editor", "view", False),
        ("str_replace_editor", "str_replace", True),
        ("bash", "sed -i s/a/b/ x.py", True),
        ("bash", "cat <<EOF > x.py", True),
        ("bash", "pytest 2>&1 >/dev/null", False),
        ("sql", "select * from t where x > 1.5", False),
    ],
)
def test_edits(tool, command, edit):
    assert read({"command": command}, tool=tool).edit == edit


def test_hints_win():
    assert read(hints={"edits": True}).edit
    assert read(hints={"polls": True}).waiting
    assert not read(result="pending", hints={"polls": False}).waiting
