import random

import pytest

from tests.support.run import Run, patterns

REPLY = "I will now examine the configuration file to find the cause."


def test_near_identical_replies_despite_automatic_nudges():
    run = Run()
    for reply in (REPLY, REPLY.upper(), REPLY.replace(" now", ""), f"Okay, {REPLY}"):
        assert not run.alerts
        run.say("system", "Continue.")
        verdict = run.say("assistant", reply)
    assert patterns(verdict) == ["REPEATED_MESSAGE"]


def read_the_next_setting(run):
    run.call("setting", {"number": run.count}, f"value {run.count * 7}", True)


@pytest.mark.parametrize("between", [read_the_next_setting, lambda run: run.say("user", "go on")])
def test_an_action_or_a_person_in_between_resets_replies(between):
    run = Run()
    for _ in range(10):
        run.say("assistant", REPLY), between(run)
    assert not run.alerts


def test_replies_that_count_up_are_progress():
    run = Run()
    assert not any(run.say("assistant", f"I have now translated chapter {n} of the book.") for n in range(20))


@pytest.mark.parametrize(
    ("text", "is_chant"),
    [
        ("Let me look. " + "I need to check the file again. " * 12 + "Done. " + REPLY, True),
        ("我需要再检查一下。" * 40, True),
        ("I need to check the file again. " * 9, False),
        ("| name | value |\n" * 40, False),
        ("=" * 400, False),
        ("```\n" + "retrying connection\n" * 40 + "```", False),
    ],
)
def test_chants(text, is_chant):
    assert bool(Run().say("assistant", text)) == is_chant


@pytest.mark.parametrize(
    "sentences",
    [
        ["Let me read it. ", "I will open the file now. ", "Reading the file. ", "Time to look at it. "],
        ["我需要再检查一下。", "现在读取文件。", "让我看看这个文件。", "马上开始。"],
    ],
)
def test_a_chant_in_no_fixed_order(sentences):
    text = "".join(random.Random(1).choices(sentences, k=300))
    assert Run().say("assistant", text).patterns[0].evidence["kind"] == "chant"
    assert not Run().say("assistant", f"```\n{text}\n```")


def test_a_list_of_alike_items_is_no_chant():
    assert not Run().say("assistant", "".join(f"Checked host {n}. It is healthy.\n" for n in range(80)))


@pytest.mark.parametrize(
    "words", [["Thanks!", "You're welcome.", "Great, noted."], ["Kiitos.", "Ole hyvä.", "Selvä."]]
)
def test_agents_trading_acknowledgements(words):
    run = Run()
    for turn in range(12):
        run.say(("agent", "assistant")[turn % 2], words[turn % 3])
    assert 8 <= int(run.alerts[0].event_id[1:]) <= 11
    assert run.alerts[0].patterns[0].evidence["kind"] == "acknowledgements"


def test_agents_with_something_to_say():
    run = Run()
    for turn, topic in enumerate("ABCDEFGHIJKL"):
        run.say(("agent", "assistant")[turn % 2], f"Thanks. Next is part{topic}.")
    assert not run.alerts


def test_narration_does_not_clear_a_tool_episode_early():
    run = Run()
    run.fail(5)
    for step in range(4):
        run.say("assistant", f"Trying idea {step}."), run.work()
    assert run.session.spiralling
