import json
import random
from pathlib import Path

import pytest

from spiralwatch.core import Engine, dump_session, load_session
from spiralwatch.model.codec import parse_event
from tests.support.run import Run, patterns, raise_fault

SAMPLES = Path(__file__).parent / "stored"


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.bin")), ids=lambda path: path.stem)
def test_state_that_a_release_stored_opens_and_goes_on(sample):
    """Never regenerate a sample. A new format version adds one."""
    session = load_session(sample.read_bytes())
    engine = Engine(on_fault=raise_fault)
    for step in json.loads(sample.with_suffix(".json").read_text()):
        verdict = engine.apply(session, parse_event(step["event"]))
        seen = {
            "duplicate": verdict.duplicate,
            "level": verdict.level,
            "patterns": [match.pattern for match in verdict.patterns],
            "signal_ids": [signal.signal_id for signal in verdict.signals],
        }
        assert seen == step["verdict"]


@pytest.mark.parametrize("pattern", ["STAGNATION", "CYCLE", "SAME_ERROR"])
def test_an_upgrade_delays_no_alert(pattern):
    """The first release stored each of these one step short of its alert, and gave the verdict beside it."""
    sample = SAMPLES / f"first-release-before-{pattern.lower()}.bin"
    (step,) = json.loads(sample.with_suffix(".json").read_text())
    session = load_session(sample.read_bytes())
    assert not session.spiralling
    (alert,) = Engine(on_fault=raise_fault).apply(session, parse_event(step["event"])).signals
    assert patterns(alert) == [pattern]


def test_there_is_a_sample_of_the_current_version():
    assert dump_session(Run().session)[:1] in {sample.read_bytes()[:1] for sample in SAMPLES.glob("*.bin")}


def fill_every_buffer(run, rounds):
    """The longest, widest and most varied values that the limits allow."""
    chance = random.Random(1)

    def wide(length):
        return "".join(map(chr, chance.choices(range(0x20000, 0x2A000), k=length)))

    def words(count):
        return " ".join(map(str, chance.choices(range(10**9), k=count)))

    files = [f"{number}" for number in range(1100)] + [f"!{wide(130)}" for _ in range(10)]
    baseline = [str(number) for number in range(19_800)] + [f"{wide(40)}*" for _ in range(200)]
    run.send("session_start", agent=wide(256), profile=wide(256), scope_baseline=[])
    for lap in range(17):
        hashes = {path: f"{path}{lap}" for path in files}
        run.iterate(1, files, file_hashes=hashes, labels={wide(64): wide(512)}, time_spent_ms=1e12)
    run.send("session_start", scope_baseline=baseline)
    for _ in range(rounds):
        run.say("assistant", wide(20))
        run.call("click", {"x": chance.randrange(32, 9999), "y": chance.randrange(32, 9999)}, "ok")
        run.call(wide(256), words(70) + wide(300), wide(300) + words(30).replace(" ", "\n"), tokens=10**12)
        run.call("poll", wide(9), wide(9), cost_usd=1e12, batch_id=wide(9))
    for _ in range(rounds):
        run.say("system", wide(300) + words(70), compaction=True)
        run.say("assistant", wide(300) + words(70))


def fill_the_other_features(run, rounds):
    def wide(length):
        return "".join(chr(0x20000 + (run.count * 7919 + at) % 40_000) for at in range(length))

    run.send("session_start", pipeline="literature_review")
    for number in range(rounds):
        run.send("planning", activity="revision", section=wide(99), content=wide(20))
        run.send("planning", activity="question", phase=wide(99))
        run.say("user", " ".join(wide(80)))
        run.control("accept_plan", by=wide(99))
        for mode in ("association", "prospection", "wandering", "integration"):
            notes = [wide(130 + extra) for extra in range(4)]
            lists = dict.fromkeys(("concepts", "unexplored", "questions"), notes)
            claims = {f"{number}{note}": True for note in notes}
            run.send("exploration", mode=mode, node=wide(40), insight=wide(130), claims=claims, **lists)


def test_state_stays_under_560_kb_and_stops_growing():
    sizes = []
    for rounds in (300, 600):
        run = Run(window_actions=256, max_acknowledgements=32)
        fill_the_other_features(run, rounds)
        fill_every_buffer(run, rounds)
        for number in range(rounds):
            run.control("halt", by="\U00020000" * 256, retry_key=(f"{number:032}", 10**12))
        sizes.append(len(dump_session(run.session)))
    past = run.session.window.past
    assert (len(past.seen), len(past.narrations), len(past.points.recent)) == (768, 48, 8)
    assert len(run.session.talk.prompt_marks) == 256
    assert sizes[1] < 560_000
    assert sizes[1] < sizes[0] * 1.02


def test_what_a_shell_loop_keeps_of_its_files_stops_growing():
    run = Run(judge_by_progress=True)
    for lap in range(3):
        run.iterate(0.5, [f"{lap}-{number}.py" for number in range(1100)], scope_baseline=["src"])
    history = run.session.history
    assert len(history.headway.touched) == len(history.strays.places) == 1024


def test_the_largest_events_are_read():
    run = Run()
    nested = json.loads("[" * 150 + "]" * 150)
    for _ in range(5):
        verdict = run.call("read", nested, "0.0 /tmp/ id= error: 'x" * 50_000, False)
    assert verdict
    files = [f"src/{number}.py" for number in range(10_000)]
    assert [bool(run.iterate(files=files, scope_baseline=files)) for _ in range(3)] == [False, False, True]
