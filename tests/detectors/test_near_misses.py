"""Work that comes close to a sign of a loop, and loops that come close to work."""

import random

import pytest

from spiralwatch.core import dump_session
from tests.support.run import Run, patterns

NAMES = [
    "plum",
    "pear",
    "quince",
    "medlar",
    "damson",
    "sloe",
    "rowan",
    "elder",
    "haw",
    "bilberry",
    "cloudberry",
    "lingon",
]


def test_two_numbers_that_rise_by_fixed_steps_are_no_jitter():
    run = Run()
    assert not any(run.call("link", {"issue": 1041 + n, "pr": 2200 + 2 * n}, "ok") for n in range(20))


@pytest.mark.parametrize(("reply", "is_idle"), [("Row {} is {}.", False), ("Check {}: still blocked.", True)])
def test_short_numbered_replies_are_work_if_they_name_something_new(reply, is_idle):
    run = Run()
    for number, name in enumerate(NAMES):
        run.say("system", "Continue."), run.say("assistant", reply.format(number, name))
    assert bool(run.alerts) == is_idle


def test_a_long_reply_between_slow_compactions_is_work():
    run, chance = Run(), random.Random(0)
    for lap in range(6):
        run.say("system", "Summary.", compaction=True, time=10**9 + lap * 2000)
        run.say("assistant", " ".join(f"{name}{chance.randrange(999)}" for name in NAMES * 9))
    assert not run.alerts


def test_a_falling_count_of_failures_is_no_counter_of_the_harness():
    run = Run()
    for number, name in enumerate([*NAMES[:5], *["all"] * 10]):
        run.bash(f"pytest {name}", f"collected {name}\n{30 - number} failed, 25 passed", True)
    assert not run.alerts


def test_a_number_in_a_result_is_not_stored():
    run = Run({"excerpts": False})
    run.call("inbox", {}, "From: bank\nYour code is 482913")
    assert run.session.window.counters.by_wording
    assert (482913).to_bytes(4, "big") not in dump_session(run.session)


def test_a_very_low_threshold_still_gives_a_reason():
    run = Run(stagnation_score=0.15)
    for name in NAMES:
        run.call(f"look_up_{name[0]}", {"name": name}, "ok")
    matches = [match for alert in run.alerts for match in alert.patterns]
    assert matches
    assert all(match.evidence["count"] for match in matches)


def test_paging_again_is_seen_through_a_wrapper_that_names_the_range():
    lines = [f"SET {NAMES[n % 12]}_limit = {n * 7919 % 10007}" for n in range(1300)]
    run = Run()
    for start in (*range(0, 1200, 30), *range(13, 600, 30)):
        page = {"from": start, "content": "\n".join(lines[start : start + 30])}
        run.call("slice", {"range": f"{start}-{start + 29}"}, page)
    assert run.alerts[0].step > 40


def test_a_status_of_working_is_a_wait():
    run = Run()
    assert not any(run.call("peek", {"job": 2}, {"phase": "working"}) for _ in range(19))
    assert patterns(run.call("peek", {"job": 2}, {"phase": "working"})) == ["STALLED_WAIT"]


def test_searches_that_end_with_status_1_and_print_nothing():
    run = Run()
    assert not any(
        run.bash(f"rg {name}", "Ended with status 1 and printed nothing.", False) for name in NAMES
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_chant_in_chinese(seed):
    sentences = random.Random(seed).choices(
        ["我马上打开文件。", "好的我来看看。", "现在开始读取。", "让我再检查一下。"], k=80
    )
    assert Run().say("assistant", "".join(sentences))
