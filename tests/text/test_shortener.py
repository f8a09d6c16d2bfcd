"""Hooks, transcripts and the guard all shorten huge values, and none may hide a repeat or make one up."""

import pytest

from spiralwatch.client.coercion import read_leniently
from spiralwatch.fingerprint.action import fingerprint
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.hooks.shorten import shorten_payload
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import ToolHints
from tests.support.logs import build_log

ACTION = {"type": "tool_action", "session_id": "s", "tool": "make"}


def by_hook(args, result):
    payload = shorten_payload({"tool_input": args, "tool_response": result})
    return parse_event(ACTION | {"args": payload["tool_input"], "result": payload["tool_response"]})


def by_transcript(args, result):
    session = Session("s", None, out := [])
    session.call("a", "make", args)
    session.answer("a", result)
    return parse_event(out[0])


def by_guard(args, result):
    return read_leniently(ACTION | {"args": args, "result": result})


@pytest.fixture(params=[by_hook, by_transcript, by_guard])
def seen(request):
    return lambda args=None, result=None: fingerprint(request.param(args, result), ToolHints())


SHAPES = {
    "lines": lambda run, **more: build_log(run, 12_000, **more),
    "one line": lambda run, **more: build_log(run, 12_000, between=" ", **more),
    "a field": lambda run, **more: {"stdout": build_log(run, 12_000, **more), "rc": 1},
    "a list": lambda run, **more: [{"text": build_log(run, 12_000, **more)}],
    "86 KB": lambda run, **more: build_log(run, 1_900, **more),
    "5 MB": lambda run, **more: build_log(run, 110_000, **more),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_noise_makes_no_difference_and_a_word_in_the_middle_does(seen, shape):
    log = SHAPES[shape]
    first, again, other = (seen(result=result).result for result in (log(0), log(3), log(0, middle="no")))
    assert first == again != other


def test_a_count_in_the_middle_makes_a_difference(seen):
    one, two = (seen(result=build_log(0, 12_000, middle=f"{count} failed")).result for count in (1, 2))
    assert one != two


def test_a_count_at_the_end_of_a_result_too_large_to_read_makes_a_difference(seen):
    one, two = (seen(result=f"{build_log(0, 110_000)}\n{count} failed").result for count in (1, 2))
    assert one != two


def test_a_time_in_the_arguments_makes_another_call(seen):
    one, two = (seen(args=build_log(0, 12_000, middle=f"at 10:00:0{second}")).call for second in (1, 2))
    assert one != two


def test_results_on_either_side_of_the_limit_are_equal():
    under, over = ("x" * 63_992 + f" took {seconds}s" for seconds in (9, 10))
    assert (
        fingerprint(by_hook(None, under), ToolHints()).result
        == fingerprint(by_hook(None, over), ToolHints()).result
    )
