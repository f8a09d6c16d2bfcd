import uuid

import pytest

from spiralwatch.fingerprint.action import fingerprint
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import ToolHints

FIRST, SECOND = uuid.UUID(int=0xABCDEF << 90), uuid.UUID(int=0x123456789ABCDEF)


def read(args="x", result="y", tool="tool", hints=None, **fields):
    action = {
        "type": "tool_action",
        "session_id": "s",
        "tool": tool,
        "args": args,
        "result": result,
        **fields,
    }
    return fingerprint(parse_event(action), ToolHints(**(hints or {})))


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        ("{} boom", "2026-03-02T09:00:00.100Z", "2026-03-03T00:10:01.9+01:00"),
        ("[{}] boom", "9:59:58,123", "10:00:01,007"),
        ("Date: Mon, 02 Mar 2026 {} GMT", "09:00:00", "09:00:07"),
        ('{{"at": {}}}', 1772442005, 1772442009123),
        ("1 failed in {}", "0.12s", "61.50s"),
        ("real\t{}", "0m0.012s", "1m2.500s"),
        ("answered after {}", "998 ms", "1.2 seconds"),
        ("Fertig nach {} Sekunden", "1,2", "13,7"),
        ("耗时{}毫秒", 12, 345),
        ('{{"duration_ms": {}, "ok": 1}}', 12, 1345.5),
        ("[pid {}] boom", 4100, 987),
        ("(node:{}) warning", 4100, 987),
        ("sshd[{}]: boom", 4100, 987),
        ("line 1: {} Killed", 4100, 987),
        ("[1] {}", 4100, 987),
        ("at {}", 1772442005123456, 1772442009123456789),
        ("a.txt Dec {}", "25 10:11", "26 00:01"),
        ("up {}", "1h1m3s", "59m2s"),
        ('{{"elapsedTime": {}}}', 1, 2),
        ("open /tmp/build-{}/a", "bggcddfg", "xkqwpzla"),
        ("job {} lost", FIRST, SECOND),
        ("<Cart object at {}>", "0x7f4d4eb30b50", "0x7F233338FB50"),
        ("open /tmp/{}/a.txt", "tmpab_cdxyz", "tmp9q2w8e7r"),
        ("open /tmp/pytest-of-ci/{}/a.txt", "pytest-7", "pytest-12"),
        ("{}", "\x1b[31mboom\x1b[0m", "boom"),
        ("/bin/bash: line {}: x: command not found", 9, 240),
        ("sh: {}: x: not found", 1, 17),
        ("Attempt {} of 99: refused", 1, 12),
        ("Versuch {}: Fehler", 1, 2),
        ('{{"retry_count": {}}}', 1, 2),
        ("Request ID: {}", "abc", "xyz"),
        ('{{"id": "{}"}}', "msg_01HXa7b2C9", "msg_02JYq4z8K1"),
        ("{}", '{"a": 1, "b": 2}', '{"b":2,"a":1}'),
    ],
)
def test_noise_in_a_result_changes_nothing(template, first, second):
    assert read(result=template.format(first)).result == read(result=template.format(second)).result


@pytest.mark.parametrize(
    "template",
    [
        "page {} of 9",
        "{}% done",
        "loss 0.{}1",
        "{} failed, 2 passed in 0.1s",
        '{{"rows": {}}}',
        '{{"id": {}}}',
        "copied {} MB",
        "{} services up",
        "due 2026-03-0{}",
        "Fortschritt: {} von 9",
        "进度 {}/9",
        "a.py line {}",
        "processed {} items",
        "Completed request {} of 100",
        '{{"start_at": {}}}',
        "downloaded 170{}000000 bytes",
    ],
)
def test_any_other_changing_number_is_progress(template):
    assert read(result=template.format(3)).result != read(result=template.format(4)).result


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({"q": 1, "request_id": "a"}, {"q": 1, "request_id": "b"}, True),
        ({"h": {"Idempotency-Key": "a"}}, {"h": {"Idempotency-Key": "b"}}, True),
        ({"command": "ls", "description": "List"}, {"command": "ls ", "description": "Look"}, True),
        ({"command": "sleep 5; check"}, {"command": "sleep 60; check"}, True),
        ('{"a": 1, "b": 2}', {"b": 2, "a": 1}, True),
        ({"order_id": str(FIRST)}, {"order_id": str(SECOND)}, False),
        ({"title": "Bug", "description": "One"}, {"title": "Bug", "description": "Two"}, False),
        ({"since": "09:00:00"}, {"since": "10:00:00"}, False),
    ],
)
def test_arguments(first, second, same):
    assert (read(first).call == read(second).call) == same


def test_the_policy_can_name_noisy_arguments():
    hints = {"noise_args": ["salt"]}
    assert read({"q": 1, "salt": 1}, hints=hints).call == read({"q": 1, "salt": 2}, hints=hints).call


def test_a_shape_is_no_address():
    assert denoise(b"cannot multiply 1x150528 at 0x7f3a9c10") == b"cannot multiply 1x150528 at #"
