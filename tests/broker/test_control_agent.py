import json

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.model.codec import encode_signal
from tests.support.sample_signals import alert, cleared, group
from tests.support.workers import Deployment


def control(*arguments):
    return CliRunner().invoke(build_app(), ["control", *arguments], catch_exceptions=False)


def test_each_session_with_an_open_episode_is_answered_once(broker, namespace, tmp_path):
    signals = [
        alert(session_id="a"),
        alert(session_id="a", episode_id="second"),
        alert(session_id="b\x1b", type="spiral_critical"),
        alert(session_id="recovered"),
        cleared(session_id="recovered"),
        alert(session_id="alone", episode_id=None),
        alert(session_id="theirs", agent="writer"),
        alert(session_id="member", group=group()),
    ]
    place = f"--broker={broker}", f"--namespace={namespace}"
    assert "does not exist" in control("--agent=coder", "halt", *place).stderr
    with Deployment(broker, namespace, tmp_path) as site:
        records = [{"key": s.session_id.encode(), "value": encode_signal(s)} for s in signals]
        site.produce(site.topics.alerts, records)
        assert control("--agent=coder", "halt", "--dry-run", *place).stdout.splitlines() == [
            "a  warning  CYCLE",
            "b\\x1b  critical  CYCLE",
            "Would send halt to 2 sessions of coder.",
        ]
        assert control("a", "halt", "--dry-run", *place).stdout == "Would send halt to session a.\n"
        assert "no open episodes" in control("--agent=nobody", "halt", *place).stdout
        assert site.read(site.topics.events) == []

        assert control("--agent=coder", "halt", "--by=ops", "--wait=0", *place).exit_code == 0
        sent = [json.loads(record.value) for record in site.read(site.topics.events)]
    assert sorted((event["session_id"], event["command"], event["by"]) for event in sent) == [
        ("a", "halt", "ops"),
        ("b\x1b", "halt", "ops"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["halt"], "give SESSION ANSWER"),
        (["halt", "run-42"], "the session comes first"),
        (["--agent=coder", "s", "halt"], "give SESSION ANSWER"),
        (["--group-id=g", "s", "halt"], "give SESSION ANSWER"),
        (["--group-id=g", "--agent=coder", "halt"], "give SESSION ANSWER"),
        (["--group-id=", "halt"], "give SESSION ANSWER"),
        (["--agent=coder", "approve"], "does not answer an episode"),
    ],
)
def test_bad_usage(arguments, cause):
    result = control(*arguments, "--broker=127.0.0.1:1")
    assert result.exit_code == 2
    assert cause in result.stderr
