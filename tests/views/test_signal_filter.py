"""The filters of `tail`."""

import pytest

from spiralwatch.notify.matching import Match
from spiralwatch.views.signal_filter import SignalFilter
from tests.support.sample_signals import alert, check_passed, cleared, group

SIGNALS = {
    "a": alert(session_id="a", labels={"team": "x", "env": "prod"}),
    "b": alert(session_id="b", type="spiral_critical", agent="bot[1]", labels={"team": "y"}),
    "group": alert(session_id="a", agent=None, group=group(), patterns=[]),
    "passed": check_passed(session_id="a"),
    "group over": cleared(session_id="a", agent=None, group=group()),
    "a over": cleared(session_id="a", labels={"team": "z"}),
    "b over": cleared(session_id="b", agent="bot[1]"),
}


@pytest.mark.parametrize(
    ("wanted", "shown"),
    [
        (SignalFilter(Match()), list(SIGNALS)),
        (SignalFilter(Match(agent="bot[1]")), ["b", "b over"]),
        (SignalFilter(Match(agent="co*")), ["a", "passed", "a over"]),
        (SignalFilter(Match(labels={"team": ["x", "y"]})), ["a", "b", "a over", "b over"]),
        (SignalFilter(Match(labels={"team": ["x", "y"], "env": "*"})), ["a", "a over"]),
        (SignalFilter(Match(pattern="cycle", severity="Critical")), ["b", "b over"]),
        (SignalFilter(Match(), sessions=(group().address,)), ["group", "group over"]),
        (SignalFilter(Match(), sessions=("a",), types=("spiral_check_passed",)), ["passed"]),
    ],
)
def test_what_passes_is_shown_and_so_is_its_end(wanted, shown):
    assert [name for name, signal in SIGNALS.items() if wanted.shows(signal)] == shown


def test_a_misspelt_pattern_is_doubted():
    doubts = Match(pattern=["repeated-action", "REPEATED_*", "CYLCE"]).doubts()
    assert list(doubts) == ["no built-in pattern matches CYLCE; did you mean CYCLE?"]
