from itertools import permutations, product

import pytest

from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.model.weights import SHIPPED_WEIGHTS
from tests.support.run import Run, patterns


def page(name, start=0):
    return "\n".join(f"{line}: {name}_{line} = compute({line})" for line in range(start, start + 20))


def test_a_mix_that_no_single_counter_sees():
    run = Run()
    for name in "abc":
        run.call("read", {"path": name}, page(name), True)
    run.fail()
    for name in "ba":
        run.call("read", {"path": name}, page(name), True)
    run.fail()
    run.call("read", {"path": "c"}, page("c"), True), run.call("read", {"path": "a"}, page("a"), True)
    verdict = run.fail()
    assert patterns(verdict) == ["STAGNATION"]
    assert verdict.patterns[0].evidence["kinds"] == {"repeat": 4, "old_failure": 2}


@pytest.mark.parametrize(("profile", "step"), [("default", 5), ("exploratory", 8)])
def test_a_reworded_call(profile, step):
    run = Run()
    for words in permutations(["retry", "delay", "backoff", "jitter"]):
        run.call("websuche", {"frage": " ".join(words)}, "Keine Treffer", profile=profile)
    assert run.alerts[0].step == step


def test_guessing_names():
    run = Run()
    for table in ("users", "user", "people", "person", "accounts", "members", "clients"):
        verdict = run.call("sql", f"select * from {table}", f"Error: table '{table}' doesn't exist")
    assert patterns(verdict) == ["STAGNATION"]


def test_looking_back_now_and_then_is_work():
    run = Run()
    for _ in range(40):
        run.work(), run.call("read", {"path": "index"}, page("index"), True)
    assert not run.alerts


def test_batch_work_with_a_constant_reply():
    run = Run()
    for user, project in product("abcdef", "uvwxyz"):
        run.call("grant", {"user": user, "project": project, "note": "as agreed with the team lead"}, "ok")
    for number in range(40):
        run.call("archive", {"ticket": number}, {"status": "archived"})
    assert not run.alerts


def test_long_pages_in_which_one_number_moves():
    run = Run()
    for percent, name in product(range(30), "ab"):
        run.call("dashboard", name, page(name) + page(name, 20) + f"\n{percent}% done", True)
    assert not run.alerts


def test_an_ignored_tool_is_unseen():
    run = Run({"tools": {"think": {"ignore": True}}})
    assert not any(run.call("think", "hm", "OK") for _ in range(20))


def test_each_sign_has_a_shipped_weight():
    assert SIGNS.keys() == SHIPPED_WEIGHTS.keys()


@pytest.mark.parametrize(("signs", "fires"), [({"relabelled": 1}, True), ({"of_a_later_release": 1}, False)])
def test_a_senders_signs_stand_in_for_content(signs, fires):
    run = Run()
    run.work(8, signs=signs)
    assert bool(run.alerts) == fires
