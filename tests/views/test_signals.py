import pytest

from spiralwatch.core.ladder import TOP_LEVEL
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Alert, Wasted
from spiralwatch.views.signals import describe_waste, render_signal
from tests.support.run import Run
from tools.generate_schemas import FOLDER

EXAMPLES = sorted((FOLDER / "examples/signals").iterdir())
HOSTILE = "[red]x[/red]\x1b[2J\x00\r\u202e"


def poisoned(value):
    """The same signal with hostile text in every free string."""
    if isinstance(value, list):
        return [poisoned(item) for item in value]
    if not hasattr(value, "model_copy"):
        return HOSTILE if isinstance(value, str) else value
    closed = {"type", "severity"}
    return value.model_copy(update={name: poisoned(field) for name, field in value if name not in closed})


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_outside_text_is_neither_raw_nor_markup(path):
    text = render_signal(poisoned(decode_signal(path.read_bytes()))).plain
    assert r"[red]x[/red]\x1b[2J\x00\r\u202e" in text
    assert text.replace("\n", "").isprintable()


def test_an_alert_shows_who_where_why_and_what_to_do():
    alert = decode_signal((FOLDER / "examples/signals/spiral_critical.json").read_bytes())
    text = render_signal(alert).plain
    facts = (alert.session_id, f"step {alert.step}", alert.patterns[0].summary, alert.recommendation.action)
    assert [fact for fact in ("CRITICAL", *facts) if fact not in text] == []


@pytest.mark.parametrize(
    ("wasted", "words"),
    [
        (Wasted(steps=1), "1 step"),
        (
            Wasted(steps=7, time_ms=200_000, tokens=41_200, cost_usd=0.164),
            "7 steps, 3m 20s, 41,200 tokens, $0.16",
        ),
        (Wasted(steps=2, time_ms=3_900_000, cost_usd=0.001), "2 steps, 1h 05m, under $0.01"),
    ],
)
def test_waste_in_words(wasted, words):
    assert describe_waste(wasted) == words


def test_a_false_alarm_and_its_note_are_shown_as_text():
    run = Run()
    run.fail(12)
    run.control("false_alarm", by="on-call", note="[red]polls\x1b[2J")
    ending, answer = (render_signal(signal).plain for signal in run.signals[-2:])
    assert "FALSE" in ending
    assert "false alarm" in ending
    assert answer.endswith(r"note from on-call: [red]polls\x1b[2J")


def test_an_alert_says_that_it_has_no_time_and_that_the_session_is_halted():
    run = Run()
    run.control("halt")
    run.fail(12)
    alert = next(one for one in run.signals if isinstance(one, Alert))
    text = render_signal(alert.model_copy(update={"time": None})).plain
    assert text.startswith("no time  ")
    assert f"already halted at level {alert.commitment_level} of {TOP_LEVEL};" in text
    assert text.endswith("answer with continue | accept | skip")
