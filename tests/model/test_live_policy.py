from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from spiralwatch.kafka.internal_records import read_internal
from spiralwatch.model.live_policy import (
    MAX_LIVE_POLICY_BYTES,
    InvalidChange,
    Matchers,
    PolicyChange,
    PolicyHistory,
)

SAMPLES = Path(__file__).parent / "stored"
TOMORROW = datetime.now(UTC) + timedelta(days=1)


class Log(PolicyHistory):
    def take(self, change):
        self.add(PolicyChange.model_validate_json(change.model_dump_json()), self.live.revision + 1)
        return self.live

    def apply(self, mode):
        return self.take(self.to_apply({"mode": mode}, "digest", "on-call"))

    def roll_back(self, to=None):
        return (self.take(self.to_roll_back(to, "on-call")).settings or {}).get("mode")

    def mute(self, until=TOMORROW):
        return self.take(self.to_mute(Matchers(agent="coder"), until, "on-call", "it polls"))


def test_rollbacks_go_further_back_and_leave_the_mutes():
    log = Log()
    log.apply("observe")
    log.mute()
    log.apply("advise")
    log.apply("enforce")
    assert [log.roll_back() for _ in range(3)] == ["advise", "observe", None]
    with pytest.raises(InvalidChange, match="nothing to roll back"):
        log.roll_back()
    assert [log.roll_back(4), log.roll_back(), log.roll_back(6), log.roll_back(0)] == [
        *("enforce", "advise", "observe", None)
    ]
    assert len(log.live.mutes) == 1


@pytest.mark.parametrize("revision", [1, 2])
def test_only_a_policy_can_be_gone_back_to(revision):
    log = Log()
    log.mute()
    with pytest.raises(InvalidChange, match="set no policy"):
        log.roll_back(revision)


def test_a_mute_is_lifted_once_and_cannot_be_over_from_the_start():
    log = Log()
    [first], [_, second] = log.mute().mutes, log.mute().mutes
    assert log.take(log.to_lift(first.id, "on-call")).mutes == [second]
    with pytest.raises(InvalidChange, match="no mute with that id"):
        log.to_lift(first.id, "on-call")
    with pytest.raises(InvalidChange, match="over already"):
        log.mute(datetime(2020, 1, 1, tzinfo=UTC))
    with pytest.raises(InvalidChange, match="never end"):
        log.mute(datetime.fromisoformat("9999-12-31T23:59:59-23:00"))


def test_an_operator_whose_clock_is_ahead_ends_no_mute():
    log = Log()
    [mute] = log.mute(datetime.now(UTC) + timedelta(hours=1)).mutes
    change = log.to_apply({"mode": "enforce"}, "digest", "on-call")
    for hours, kept in ((3, [mute]), (26, [])):
        assert log.take(change.model_copy(update={"time": mute.since + timedelta(hours=hours)})).mutes == kept


def test_the_limit_holds_even_for_two_changes_that_each_passed_the_check():
    log = Log()
    with pytest.raises(InvalidChange, match="the limit is 200,000"):
        log.apply("x" * MAX_LIVE_POLICY_BYTES)
    large = log.to_apply({"mode": "x" * (MAX_LIVE_POLICY_BYTES - 100)}, "large", "on-call")
    log.mute()
    assert (log.take(large).revision, log.live.settings) == (2, None)
    with pytest.raises(InvalidChange, match="over the limit"):
        log.entry(2)


def test_what_a_release_stored_opens_whole():
    """Never regenerate a sample."""
    log = Log()
    for line in (SAMPLES / "policy-changes-1.jsonl").read_text().splitlines():
        log.take(PolicyChange.model_validate_json(line))
    assert (log.live.revision, log.applied) == (6, 1)
    assert log.live.settings == {"profiles": {"default": {"max_action_repeats": 2}}}
    [mute] = log.live.mutes
    assert (mute.agent, mute.labels, mute.pattern, mute.text) == ("poller", {"team": "web"}, "CYCLE", "curl")
    assert read_internal((SAMPLES / "policy-record-1.json").read_bytes()).live_policy() == log.live
