import json

import pytest

from spiralwatch.hooks.shorten import shorten_payload


def shorten(value):
    return shorten_payload({"tool_response": value})["tool_response"]


def test_both_ends_are_kept_and_the_middle_still_counts():
    one, two = (shorten({"stdout": f"first{' x' * 99_999}{n}{' x' * 99_999} last", "rc": 1}) for n in "12")
    assert (one["stdout"][:5], one["stdout"][-4:], one["rc"]) == ("first", "last", 1)
    assert len(one["stdout"]) < 33_000
    assert one != two
    assert shorten(one) == one


def test_a_longer_last_line_does_not_move_the_cut():
    quick, slow = (shorten("a line\n" * 20_000 + f"took {seconds}s") for seconds in (9, 10))
    assert quick.replace("took 9s", "took 10s") == slow


def test_a_structure_of_many_small_values_is_shortened_too():
    assert len(json.dumps(shorten([{"n": n} for n in range(50_000)]))) < 64_000


@pytest.mark.parametrize("lead", [15_990, 83_000])
def test_a_secret_that_lies_across_a_cut_stays_hidden(lead):
    key = "-----BEGIN PRIVATE KEY-----\n" + "hunter\n" * 400 + "-----END PRIVATE KEY-----"
    assert "hunter" not in shorten(("." * lead + key).ljust(100_000, "."))


@pytest.mark.parametrize("from_the_end", [False, True])
def test_a_secret_that_lies_across_the_end_of_what_is_read_stays_hidden(from_the_end):
    key = "-----BEGIN PRIVATE KEY-----\n" + "hunter\n" * 400 + "-----END PRIVATE KEY-----\n"
    noise = "2026-01-01T10:00:00Z\n" * 6_020  # shrinks so far that the cut lies beyond it
    parts = [noise, key, "." * 200_000]
    assert "hunter" not in shorten("".join(parts[::-1] if from_the_end else parts))
