"""Whether warnings help, and whether the intervals that say so can be trusted."""

import math
import random

import pytest
from scipy import stats

from spiralwatch.history.hold_out import FEWEST_SESSIONS, Sample, compare
from spiralwatch.history.in_memory import History
from spiralwatch.history.intervals import Mean, Share, newcombe, t_quantile, welch, wilson
from spiralwatch.history.rendering import render
from spiralwatch.history.stored import Episode
from tests.support.fleet import NOON, Fleet

SPENT = {"agent": "coder", "tokens": 100, "cost_usd": 0.01}


def mean_of(values):
    return Mean(len(values), sum(values), sum(value * value for value in values))


def sample(chance, size, recovery=0.5, waste=1.0):
    """Waste is log-normal, and cost is steps at a price that varies."""
    steps = [waste * chance.lognormvariate(2, 0.8) for _ in range(size)]
    costs = [one * chance.lognormvariate(9, 0.5) for one in steps]
    return Sample(Share(size, sum(chance.random() < recovery for _ in steps)), mean_of(steps), mean_of(costs))


def simulated(sessions, stuck_for):
    """`stuck_for(chance, was_warned)` is how many more calls fail after the alert, or None for giving up."""
    fleet, chance = Fleet({"agents": {"coder": {"hold_out": 0.5}}}), random.Random(0)
    for name in (f"s{number}" for number in range(sessions)):
        [alert] = [signal for _ in range(5) for signal in fleet.fail(name, **SPENT)]
        more = stuck_for(chance, alert.mode != "observe")
        for step in [fleet.fail] * 6 if more is None else [fleet.fail] * more + [fleet.work] * 6:
            step(name, **SPENT)
        fleet.end(name)
    history = History()
    history.add_signals(fleet.signals)
    [comparison] = history.report().hold_outs
    assert comparison.warned.sessions + comparison.held_out.sessions == sessions
    return comparison


def test_agents_that_heed_warnings():
    found = simulated(100, lambda chance, was_warned: 1 if chance.random() < 0.2 + 0.6 * was_warned else None)
    assert found.recovered.low < 0.6 < found.recovered.high
    assert found.steps.low < -0.6 * 5 < found.steps.high < 0
    assert found.cost_usd.value == pytest.approx(found.steps.value * 0.01)
    assert found.conclusion == (
        "Warnings help: warned sessions recover more often, waste fewer steps and waste less money."
    )


def test_agents_that_do_not():
    found = simulated(100, lambda chance, _: 1 if chance.random() < 0.4 else None)
    assert found.recovered.low < 0 < found.recovered.high
    assert found.conclusion.startswith("No difference is shown")


def marked_by_operators(seed, *, while_open, share=1.0, helps=False):
    """Of 500 loops, 30% are mild ones. Operators call `share` of those false, if they were warned."""
    chance, history = random.Random(seed), History()
    for number in range(500):
        held_out, is_mild = chance.random() < 0.4, chance.random() < 0.3
        is_helped = helps and not held_out
        recovers = chance.random() < (0.9 if is_mild or is_helped else 0.4)
        steps = chance.randint(5, 12 if is_mild or is_helped else 30)
        own = {"steps": steps, "outcome": "recovered" if recovers else "ended"}
        if is_mild and not held_out and chance.random() < share:
            own |= (
                {"steps": 5, "outcome": "operator", "is_taken_back": True} if while_open else {"mark": "{}"}
            )
        names = {"episode_id": "e", "session_id": f"s{number}", "agent": "coder", "mode": "advise"}
        times = {"started_ms": number, "first_published": 0, "last_published": 0}
        history.run(Episode(**names, **times, **own, held_out=held_out, micro_usd=own["steps"] * 1000).save)
    return history.report()


@pytest.mark.parametrize("seed", range(5))
def test_false_alarms_do_not_make_idle_warnings_seem_to_matter(seed):
    [unmarked] = marked_by_operators(seed, while_open=False, share=0).hold_outs
    afterwards, while_open = (marked_by_operators(seed, while_open=one) for one in (False, True))
    assert afterwards.false_alarms > 50
    assert afterwards.hold_outs == [unmarked]
    assert unmarked.conclusion.startswith("No difference")

    [cut] = while_open.hold_outs
    assert (cut.warned.cut_short, cut.held_out.cut_short) == (while_open.false_alarms, 0)
    assert cut.conclusion.startswith(f"No conclusion: operators cut loops short in {cut.warned.cut_short} ")
    assert all(one.low < 0 < one.high for one in (cut.recovered, cut.steps, cut.cost_usd))


def test_a_few_loops_that_were_cut_short_do_not_hide_a_real_effect():
    report = marked_by_operators(0, while_open=True, share=0.1, helps=True)
    assert report.hold_outs[0].conclusion.startswith("Warnings help: warned sessions recover more often, ")
    assert "Cut short" in render(report, "table")
    assert f"Operators cut {report.false_alarms} and 0 of them short" in render(report, "html")


def test_an_agent_that_got_better_while_the_share_was_lowered_proves_nothing_of_warnings():
    history, time = History(), NOON
    for share, failures in ((0.6, 8), (0.2, 5)):
        fleet = Fleet({"agents": {"coder": {"hold_out": share}}})
        fleet.now = time
        for name in (f"{share}/{number}" for number in range(200)):
            for _ in range(failures):
                fleet.fail(name, **SPENT)
            fleet.end(name)
        history.add_signals(fleet.signals)
        time = fleet.now
    [found] = history.report().hold_outs
    assert found.conclusion.startswith("No difference")
    assert found.conclusion.endswith("the latest hold-out, 0.2, and leaves out 200 sessions under another.")


def test_many_loops_of_a_few_sessions_are_too_few():
    fleet, history = Fleet({"agents": {"coder": {"hold_out": 0.5}}}), History()
    for name in "abcdef":
        for step in ([fleet.fail] * 5 + [fleet.work] * 6) * 12 + [fleet.fail] * 5 * (name == "a"):
            step(name, **SPENT)
    history.add_signals(fleet.signals)
    report = history.report()
    [found] = report.hold_outs
    assert report.total.episodes == 73
    assert (found.recovered, found.steps, found.cost_usd) == (None, None, None)
    assert found.conclusion.startswith("There are too few sessions")
    assert sum(arm.sessions * arm.recovered.value for arm in (found.warned, found.held_out)) == 5


@pytest.mark.parametrize(
    ("recovery", "waste", "conclusion"),
    [
        (0.1, 1, "Warnings harm: warned sessions recover less often."),
        (
            0.1,
            0.3,
            "The effect of warnings is mixed: warned sessions waste fewer steps and waste less money, ",
        ),
    ],
)
def test_harm_is_said_plainly(recovery, waste, conclusion):
    warned, held_out = sample(random.Random(0), 200, recovery, waste), sample(random.Random(0), 200)
    assert compare("coder", warned, held_out).conclusion.startswith(conclusion)


def test_the_intervals_are_those_of_scipy_and_of_newcombes_paper():
    for freedom in (4, 9.5, 29, 1000):
        assert t_quantile(0.95, freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.002)
    for hits in (0, 7, 30):
        ours, theirs = wilson(Share(30, hits), 0.95), stats.binomtest(hits, 30).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(theirs)
    first, second = [n**1.5 for n in range(30)], [n % 7 for n in range(45)]
    ours, theirs = (
        welch(mean_of(first), mean_of(second), 0.95),
        stats.ttest_ind(first, second, equal_var=False),
    )
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval())
    ours = newcombe(Share(70, 56), Share(80, 48), 0.95)
    assert (round(ours.low, 4), round(ours.high, 4)) == (0.0524, 0.3339)


def test_with_the_fewest_sessions_the_intervals_cover_and_chance_seldom_decides():
    chance, trials = random.Random(0), 1000
    found = [compare("a", sample(chance, 90), sample(chance, FEWEST_SESSIONS)) for _ in range(trials)]

    def coverage(truth, estimates):
        return sum(one.low <= truth <= one.high for one in estimates) / trials

    assert 0.93 < coverage(0, (one.recovered for one in found)) < 0.97
    assert 0.93 < coverage(0.5, (one.held_out.recovered for one in found)) < 0.97
    assert 0.92 < coverage(0, (one.steps for one in found)) < 0.97
    assert 0.92 < coverage(0, (one.cost_usd for one in found)) < 0.97
    assert 0.89 < coverage(math.exp(2 + 0.8**2 / 2), (one.held_out.steps for one in found)) < 0.97
    assert sum(not one.conclusion.startswith("No difference") for one in found) < 0.07 * trials
