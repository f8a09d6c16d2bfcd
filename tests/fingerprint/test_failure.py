import pytest

from tests.fingerprint.test_noise import read


@pytest.mark.parametrize(
    "result",
    [
        "ls: cannot access 'x': No such file or directory",
        "starting\nTraceback (most recent call last):\n  File 'a.py'\nKeyboardInterrupt",
        "collected 3\n...\n=== 1 failed, 2 passed ===",
        "Exit code 2\nsomething",
        "Command exited with code 127",
        "Connection reset by peer",
        "HTTP/1.1 500",
        "<returncode>1</returncode>\n<output>\n</output>",
        "main.c:3:5: error: expected ';'",
        "Fehler: Datei fehlt",
        "Ошибка подключения",
        "错误：连接超时",
        "エラーが発生しました",
        {"error": {"code": "x"}},
        {"ok": False},
        {"isError": True, "content": []},
        {"exit_code": 1, "stdout": ""},
        {"status": 404},
        {"status": "failed"},
        [{"type": "text", "text": "Error: no such table"}],
        '{"errors": ["x"]}',
    ],
)
def test_failure_is_inferred_when_there_is_no_flag(result):
    assert read(result=result).failed
    assert not read(result=result, success=True).failed


@pytest.mark.parametrize(
    "result",
    [
        "",
        [],
        {},
        "No matches",
        "12 passed, 0 failed",
        "Validated: 0 invalid rows",
        {"status": "ok", "message": "Error budget updated"},
        "Compiled with no errors",
        "errors.py\nmain.py",
        "1: raise ValueError('error')",
        "def f():\n    raise Error()\n    return 1",
        "Exit code 0\nerror handling is documented here",
        {"error": None, "rows": []},
        {"exit_code": 0, "stdout": "error"},
    ],
)
def test_these_are_no_failures(result):
    assert not read(result=result).failed


@pytest.mark.parametrize(
    "result",
    [
        "Access denied",
        "<h1>Please verify you are human</h1>",
        {"body": "Request blocked by policy"},
        "Zugriff verweigert",
    ],
)
def test_a_refusal_is_a_failure_even_when_reported_as_a_success(result):
    assert read(result=result, success=True).failed


def test_a_failure_is_the_same_wherever_it_is_raised_but_not_with_another_count():
    assert read(result="a.py, line 3: KeyError").failure == read(result="a.py, line 9: KeyError").failure
    assert read(result="3 failed").failure_kind != read(result="2 failed").failure_kind


def test_failures_that_differ_only_in_what_was_asked_for_are_of_one_kind():
    users, orders = (read(f"open {name}", f"Could not find {name}") for name in ("users", "orders"))
    assert users.failure != orders.failure
    assert users.failure_kind == orders.failure_kind
