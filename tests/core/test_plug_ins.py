import sys
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import wraps
from types import ModuleType

import pytest

from spiralwatch import (
    Detector,
    Finding,
    Guard,
    Iteration,
    Mark,
    Message,
    Policy,
    PolicyError,
    Thresholds,
    ToolAction,
    decode_signal,
    load_policy,
)
from spiralwatch.core import Engine, dump_session, load_session
from spiralwatch.core.containment import MOST_STATE_BYTES
from spiralwatch.detectors.plug_ins import MOST_PLUG_INS, MOST_WITH_STATE
from spiralwatch.formats.policy_file import dump_policy
from spiralwatch.model.codec import encode_signal
from tests.support.plug_ins import register
from tests.support.run import Run, patterns

SECRET = "ghp_" + "a1" * 12


class Limits(Thresholds):
    most: int = 3
    """How many events."""
    share: float = 0.5
    tools: frozenset[str] = frozenset("abcdefgh")
    note: str | None = None


@dataclass
class Count:
    count: int = 0
    since: Mark | None = None
    notes: list[str] = field(default_factory=list)


def count(seen, limits):
    seen.state.count += 1
    seen.state.since = seen.state.since or seen.mark
    if seen.state.count < limits.most:
        return None
    return Finding(f"{seen.state.count} events.", {"count": seen.state.count}, "Stop.", seen.state.since)


def detector(pattern="COUNT", check=count, **fields):
    words = {"finds": "Many events. Of any kind.", "example": "Three.", "false_alarms": "All."}
    usual = {"watches": (ToolAction, Message, Iteration), "thresholds": Limits, "state": Count}
    return Detector(pattern=pattern, check=check, **words | usual | fields)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs detectors, each under its pattern. A second call upgrades them."""
    monkeypatch.setitem(sys.modules, "made_up", module := ModuleType("made_up"))

    def install(*detectors, **named):
        named |= {one.pattern: one for one in detectors}
        vars(module).update(named)
        package = f"made_up{len(list(tmp_path.iterdir()))}"
        register(tmp_path / package, monkeypatch, {name: f"made_up:{name}" for name in named}, package)
        return {"detectors": {name: {} for name in named}}

    return install


@pytest.fixture
def load(tmp_path):
    def load(text):
        (path := tmp_path / "policy.toml").write_text(text)
        return load_policy(path)

    return load


def counting_faults(policy):
    run, faults = Run(policy), []
    run.engine = Engine(
        run.engine.policy, lambda source, error: faults.append((source, type(error).__name__))
    )
    return run, faults


def test_a_finding_opens_an_episode_that_climbs_and_clears(install):
    run = Run(install(detector(watches=(ToolAction,))))
    run.say("assistant", "Let me look.", tokens=1000)
    assert not run.work(2, tokens=10)
    assert patterns(run.work(tokens=10)) == ["COUNT"]
    (alert,) = run.alerts
    assert (alert.wasted.steps, alert.wasted.tokens, alert.recommendation.constraints) == (3, 30, ["Stop."])
    assert run.engine.status(run.session).phase == "looping"
    assert run.work(5).level == 3
    run.say("user", "Try the other branch.")
    assert run.of_type("spiral_cleared")[0].episode_id == alert.episode_id


@pytest.mark.parametrize(
    "step",
    [
        lambda run: run.work(),
        lambda run: run.bash("sleep 5", "still running"),
        lambda run: run.say("assistant", "Hello."),
        lambda run: run.say("system", "Go on."),
        lambda run: run.iterate(),
    ],
)
def test_a_critical_finding_climbs_two_levels_and_wastes_only_its_own_step(install, step):
    run = Run(install(detector(check=lambda *_: Finding("Bad.", {}, severity="critical"), state=None)))
    run.work(2), run.iterate()
    run.control("accept")
    step(run)
    alert = run.alerts[-1]
    assert (alert.severity, alert.commitment_level, alert.wasted.steps <= 1) == ("critical", 2, True)


def test_what_a_check_is_shown(install):
    shown = []
    policy = install(
        detector(check=lambda seen, _: shown.append((seen.event.tool, seen.failed, seen.state)), state=None)
    )
    run = Run(policy | {"tools": {"think": {"ignore": True}}})
    run.call("think", "a", "b")
    run.say("user", "Hello.")
    run.bash("python a.py", "Traceback (most recent call last):\nValueError: no")
    run.work(event_id="twice")
    run.work(event_id="twice")
    assert shown == [("bash", True, None), ("read", False, None)]


def test_saving_and_reopening_changes_nothing(install):
    policy = install(detector())
    kept, reopened = Run(policy), Run(policy)
    for step in [Run.work, Run.fail, Run.iterate] * 5:
        step(kept), step(reopened)
        reopened.session = load_session(dump_session(reopened.session))
    assert kept.alerts
    assert kept.signals == reopened.signals


@pytest.mark.parametrize(
    ("forget", "left"),
    [
        (lambda run: run.control("continue"), []),
        (lambda run: run.control("accept"), []),
        (lambda run: run.control("skip"), []),
        (lambda run: run.send("session_end"), []),
        (lambda run: run.say("user", "Next."), ["PASSES"]),
        (lambda run: run.control("halt"), ["COUNT", "PASSES"]),
    ],
)
def test_state_is_forgotten_with_the_built_in_evidence(install, forget, left):
    run = Run(install(detector(), detector("PASSES", watches=(Iteration,))))
    run.iterate()
    forget(run)
    assert list(run.session.plug_ins or ()) == left


def test_state_outlives_neither_its_shape_nor_its_detector(install):
    @dataclass
    class Later:
        count: str = ""

    run = Run(install(detector()))
    run.work(2)
    stored = dump_session(run.session)
    upgraded = install(detector(check=lambda seen, _: Finding(repr(seen.state.count), {}), state=Later))
    for policy, warning, left in [(upgraded, "''", {"COUNT"}), (install(detector("NEW")), None, {"NEW"})]:
        run = Run(policy)
        run.session, run.count = load_session(stored), 2
        assert (run.work().warning, run.session.plug_ins.keys()) == (warning, left)
    run.engine = Engine()
    assert not run.work(3)


def keeps(**values):
    return lambda seen, _: vars(seen.state).update(values)


def finds(**fields):
    return lambda *_: replace(Finding("Found.", {}), **fields)


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (lambda *_: 1 / 0, "ZeroDivisionError"),
        (lambda *_: sys.exit(), "RuntimeError"),
        (keeps(notes=["x" * MOST_STATE_BYTES]), "StateTooLarge"),
        (keeps(notes=[object()]), "UnstorableState"),
        (keeps(notes=["\ud800"]), "UnstorableState"),
        (keeps(count=2**70), "UnstorableState"),
        (keeps(count="three"), "UnstorableState"),
        (lambda *_: True, "InvalidFinding"),
        (finds(severity="fatal"), "InvalidFinding"),
        (finds(summary="x" * 501), "InvalidFinding"),
        (finds(summary=None), "InvalidFinding"),
        (finds(constraint=["Stop."]), "InvalidFinding"),
        (finds(evidence={"set": {1}}), "InvalidFinding"),
        (finds(evidence={"": 1}), "InvalidFinding"),
        (finds(evidence=[1]), "InvalidFinding"),
        (finds(evidence={"long": "x" * 4000}), "InvalidFinding"),
        (finds(since=3), "InvalidFinding"),
    ],
)
def test_a_fault_is_counted_and_harms_nothing_else(install, check, fault):
    run, faults = counting_faults(install(detector("BAD", check), detector()))
    assert patterns(run.fail(5)) == ["REPEATED_ACTION", "COUNT"]
    assert faults == [("BAD", fault)] * 5
    assert load_session(dump_session(run.session)).plug_ins.keys() == {"COUNT"}


@pytest.mark.parametrize(
    ("check", "said"),
    [
        (keeps(count=SECRET), "UnstorableState: the field `count` of the state holds"),
        (finds(severity=SECRET), "InvalidFinding: the severity is warning or critical;"),
        (lambda *_: {}[SECRET], "KeyError;"),
    ],
)
def test_the_log_says_once_which_rule_was_broken_and_quotes_nothing(install, caplog, check, said):
    run = Run(install(detector("BAD", check)))
    run.engine = Engine(run.engine.policy)
    run.work(12)
    message, reminder = caplog.messages
    assert reminder == "BAD has now failed 10 times"
    assert message.startswith(f"BAD raised {said}")
    assert SECRET not in message


def test_odd_but_valid_findings_can_be_stored_and_published(install):
    class Words(StrEnum):
        STOP = "Stop."

    deep = []
    for _ in range(220):
        deep = [deep]
    evidence = {"deep": deep, "nan": float("nan")}
    run = Run(install(detector(check=finds(summary="a\n\ud800", constraint=Words.STOP, evidence=evidence))))
    assert run.work().warning == r"a\n\ud800"
    assert decode_signal(encode_signal(run.alerts[0])) == run.alerts[0]
    assert load_session(dump_session(run.session)) == run.session


def test_all_state_together_is_bounded(install):
    full = keeps(notes=["x" * (MOST_STATE_BYTES - 26)])
    run, plain = Run(install(*(detector(f"D{n:063}", full) for n in range(MOST_WITH_STATE)))), Run()
    run.work(), plain.work()
    assert 32_000 < len(dump_session(run.session)) - len(dump_session(plain.session)) <= 32 * 1024
    with pytest.raises(ValueError, match="at most 8 that keep state"):
        Run(install(*(detector(f"D{n}") for n in range(MOST_WITH_STATE + 1))))
    with pytest.raises(ValueError, match="at most 16 can be"):
        Run({"detectors": {f"D{n}": {} for n in range(MOST_PLUG_INS + 1)}})


@pytest.mark.parametrize("excerpts", [True, False])
def test_secrets_are_masked_and_excerpts_honoured(install, excerpts):
    def quote(seen, _):
        text = seen.event.result
        return Finding(text, {"text": [text], "password": "hunter2", "count": 1, text: 2}, text)

    run = Run(install(detector(check=quote)) | {"excerpts": excerpts})
    run.bash("env", f"walrus {SECRET}")
    everything = encode_signal(run.alerts[0]) + dump_session(run.session)
    assert SECRET.encode() not in everything
    assert b"hunter2" not in everything
    assert (b"walrus" in everything) == excerpts
    (match,) = run.alerts[0].patterns
    assert (match.summary, match.evidence["count"]) == ("walrus ***" if excerpts else "Many events.", 1)


PROFILES = """
[detectors.COUNT]
most = 4
[profiles.default.detectors.COUNT]
most = 2
[profiles.strict.detectors.COUNT]
share = 1
[profiles.patient.detectors.COUNT]
most = 5
[profiles.off]
disabled = ["COUNT"]
"""


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ({}, 2),
        ({"profile": "strict"}, 2),
        ({"profile": "patient", "mode": "enforce", "max_steps": 99}, 5),
        ({"profile": "patient", "detectors": {"COUNT": {"share": 1}}}, 5),
        ({"profile": "patient", "detectors": {"COUNT": {"most": 1}}}, 1),
        ({"profile": "off"}, None),
        ({"disabled": ["COUNT"]}, None),
        ({"policy": None}, None),
        ({"policy": None, "detectors": {"COUNT": {}}}, 3),
    ],
)
def test_thresholds_come_from_the_guard_the_profile_or_the_table(install, load, settings, first):
    install(detector())
    guard = Guard(**{"policy": load(PROFILES)} | settings)
    assert next((n for n in range(1, 7) if guard.record_action(f"tool{n}")), None) == first


def test_the_digest_covers_the_thresholds_however_they_are_given(install, load):
    built = Engine(Policy(**install(detector()))).policy
    assert built.digest == load("[detectors.COUNT]").digest == load("detectors.COUNT.most = 3.0").digest
    assert built.digest != load("detectors.COUNT.most = 4").digest
    assert built.detectors["COUNT"] == {"most": 3, "share": 0.5, "tools": list("abcdefgh")}
    assert load(dump_policy(load(PROFILES))) == load(PROFILES)


def test_a_policy_without_plug_ins_neither_imports_nor_mentions_them(tmp_path, monkeypatch, load):
    register(tmp_path / "site", monkeypatch, {"BROKEN": "no_such_module:BROKEN"})
    assert not Guard(policy=load("[detectors]")).record_action("t")
    assert load("[detectors]").digest == Policy().digest
    assert "detectors" not in dump_policy(Policy())
    with pytest.raises(PolicyError, match="BROKEN: importing no_such_module:BROKEN raised ModuleNotFound"):
        load("[detectors.BROKEN]")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[detectors.count]", "detectors.count: no such detector is installed; use COUNT"),
        ("[detectors.CYCLE]", "detectors.CYCLE: that name is built in"),
        ("[detectors.DROPPED_UNANSWERED]", "that name is built in"),
        ("detectors.COUNT = true", "detectors.COUNT: input should be a valid dictionary"),
        ("detectors.COUNT.mots = 1", "unknown key detectors.COUNT.mots; did you mean most?"),
        ("detectors.COUNT.most = 'x'", "detectors.COUNT.most: input should be a valid integer"),
        ("detectors.COUNT.share = nan", "detectors.COUNT.share: input should be a finite number"),
        ("detectors.COUNT = {}\nprofiles.p.detectors.COUNT.most = 'x'", "profiles.p.detectors.COUNT.most: "),
        ("[profiles.p.detectors.COUNT]", "profiles.p.detectors: unknown pattern 'COUNT'"),
        ("[profiles.p.detectors.CYCLE]", "CYCLE is built in"),
        ("profiles.default.detectors = 1", "profiles.default.detectors: input should be"),
        (
            "profiles.p.disabled = ['cycle']",
            "profiles.p.disabled: unknown pattern 'cycle'; did you mean CYCLE?",
        ),
    ],
)
def test_a_wrong_policy_names_the_file_and_the_key(install, load, text, problem):
    install(detector())
    with pytest.raises(PolicyError, match=r"policy\.toml: ") as raised:
        load(text)
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    ("name", "entry", "problem"),
    [
        ("X", count, "is a function, not a spiralwatch.Detector"),
        ("X", detector(), "has the pattern 'COUNT'"),
        ("x", detector("x"), "capitals"),
        ("X", detector("X", None), "`check`"),
        ("X", detector("X", lambda seen: None), "`check`, which takes the observation and the thresholds"),
        ("X", detector("X", finds=None), "`finds`"),
        ("X", detector("X", watches=()), "`watches`"),
        ("X", detector("X", watches=ToolAction), "`watches`"),
        ("X", detector("X", thresholds=("max_steps",)), "`thresholds`"),
        ("X", detector("X", state=Finding), "`state`"),
    ],
)
def test_a_wrong_plug_in_is_refused(install, load, name, entry, problem):
    install(**{name: entry})
    with pytest.raises(PolicyError, match=f"detectors.{name}: made_up:{name} .*{problem}"):
        load(f"[detectors.{name}]")


def test_a_decorated_check_is_judged_by_its_own_arguments(install):
    wrapper = wraps(lambda seen, limits, more: None)(lambda seen, limits: count(seen, limits))
    assert patterns(Run(install(detector(check=wrapper))).work(3)) == ["COUNT"]


def test_a_state_field_with_no_type_is_warned_of(install, caplog):
    state = dataclass(type("State", (), {"helper": lambda self: None, "count": 0}))
    Run(install(detector(state=state)))
    assert caplog.messages == ["detectors.COUNT: `count` in its state has no type, so it is never stored"]


def test_two_packages_may_not_share_a_name(install, load, tmp_path, monkeypatch):
    install(detector())
    register(tmp_path / "site", monkeypatch, {"COUNT": "other:COUNT"})
    with pytest.raises(PolicyError, match="both made_up:COUNT and other:COUNT"):
        load("[detectors.COUNT]")
