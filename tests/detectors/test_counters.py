import pytest

from tests.support.run import Run, patterns

NAMES = ("users", "orders", "items", "tags", "carts")


def results_with(footers):
    """Five different calls, and then one call five times."""
    run = Run()
    for name, footer in zip([*NAMES, *["index"] * 5], footers, strict=True):
        verdict = run.call("describe", {"table": name}, f"{name} has a key\n{footer}", True)
    return verdict


@pytest.mark.parametrize(
    "footers",
    [
        [f"Step {step} of 50" for step in range(1, 11)],
        [f"{left:,} tokens left" for left in range(12_000, 2_000, -1_000)],
    ],
)
def test_a_harnesss_counter_hides_no_repeat(footers):
    assert "REPEATED_ACTION" in patterns(results_with(footers))


def test_a_number_that_goes_up_and_down_is_no_counter():
    footers = [f"{rows} rows" for rows in (5, 90, 12, 70, 31, 64, 8, 55, 20, 47)]
    assert not results_with(footers)


def test_a_polls_own_percent_is_no_counter():
    run = Run()
    run.work(4)
    assert not any(run.call("restore", {"id": 7}, f"Backup of Monday\n{done}% done") for done in range(40))
