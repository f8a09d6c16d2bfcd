import pytest

from tests.support.run import Run, patterns

SMALL = {"items": 5, "themes": 1, "maturity": "established"}
MIDDLING = {"items": 20, "themes": 2, "maturity": "established"}
LARGE = {"items": 40, "themes": 5, "maturity": "established"}
SOUND = {
    "2": {"reviews": 4, "convergence": 1},
    "3": {"sections": 2, "largest_section_share": 0.5},
    "5": {"min_papers_per_section": 10, "recency_survey": True},
}


def start(task="An overview", scope=SMALL, policy=None, pipeline="literature_review", **fields):
    run = Run(policy)
    run.send("session_start", pipeline=pipeline, task=task, scope=scope, **fields)
    return run


def plan(run):
    return run.of_type("checkpoint_plan")[-1]


def stage(run, name, status="completed", measures=None, **fields):
    return run.send(
        "stage", stage=name, status=status, measures=SOUND.get(name, {}) | (measures or {}), **fields
    )


def past_the_first_checkpoint(**fields):
    run = start(**fields)
    stage(run, "1"), run.control("approve")
    return run


def reasons(verdict):
    return [signal.reason for signal in verdict.signals if signal.type == "advice"]


@pytest.mark.parametrize(
    ("scope", "tiers"),
    [
        (SMALL, ["simple", "medium", "high_stakes"]),
        (MIDDLING, ["medium", "medium", "high_stakes"]),
        (LARGE, ["complex", "complex", "high_stakes"]),
    ],
)
def test_tiers_and_their_plans(scope, tiers):
    checkpoints = {"simple": "1", "medium": "13", "complex": "137", "high_stakes": "1237"}
    for task, tier in zip(
        ["What’s known about X", "Evaluate X", "Explore X, for a €2M bid"], tiers, strict=True
    ):
        made = plan(start(task, scope))
        assert (made.tier, made.checkpoints) == (tier, list(checkpoints[tier]))
        assert made.gates == ["6c", "7.5"][: 1 + (tier == "high_stakes")]


@pytest.mark.parametrize(
    ("entry", "score"),
    [
        *[({"items": items}, score) for items, score in ((9, 0), (10, 1), (30, 1), (31, 2))],
        *[({"themes": themes}, score) for themes, score in ((1, 0), (2, 1), (3, 1), (4, 2))],
        ({"cross_domain": True}, 2),
        ({"maturity": "Emerging"}, 1),
        ({"maturity": "contradictory"}, 2),
    ],
)
def test_scope_scores(entry, score):
    assert plan(start(scope=SMALL | entry)).rationale.startswith(f"The scope scores {score} ")


def test_confidence_falls_as_inputs_are_missing_or_disagree():
    runs = [start(), start("Explore it for a grant"), start("Something", {})]
    sure, torn, blind = (plan(run).confidence for run in runs)
    assert 1 == sure > torn > blind > 0


@pytest.mark.parametrize(
    ("task", "fields", "checkpoints"),
    [
        ("Evaluate it, quick and fast", {"returning_user": True}, "1"),
        ("Evaluate breakfast quickly", {}, "13"),
        ("Evaluate it", {"returning_user": False}, "137"),
        ("A thorough, detailed one", {"returning_user": False}, "137"),
        ("A detailed one", {"returning_user": True}, "13"),
        ("A comprehensive one", {}, "1237"),
        ("A quick grant", {}, "1237"),
        ("Fast", {"flags": ["--review-outline", "--review-drafts"]}, "135"),
        ("A grant", {"flags": ["--full-auto", "--review-drafts"]}, "1"),
    ],
)
def test_hints_and_flags_move_the_plan_and_not_the_tier(task, fields, checkpoints):
    made = plan(start(task, MIDDLING, **fields))
    assert (made.tier, made.checkpoints) == (
        "high_stakes" if "grant" in task else "medium",
        list(checkpoints),
    )


@pytest.mark.parametrize(
    ("command", "name", "said", "checkpoints"),
    [
        ("accept_plan", None, "Looks good!", ["1", "3"]),
        ("add_checkpoint", "7.5", "Please add stage 7.5.", ["1", "3", "7.5"]),
        ("remove_checkpoint", "3", "skip stage three", ["1"]),
        (
            "all_checkpoints",
            None,
            "I want all checkpoints",
            ["1", "2", "3", "4", "5", "6", "6c", "7", "7.5", "8"],
        ),
        ("full_auto", None, "go full-auto", ["1"]),
    ],
)
def test_commands_as_controls_and_in_words(command, name, said, checkpoints):
    typed, spoken = start(scope=MIDDLING), start(scope=MIDDLING)
    typed.control(command, stage=name, by="dana", time=10**9)
    assert not spoken.say("user", "Don't skip stage 3").signals
    spoken.say("user", said, sender="dana", time=10**9)
    for made in (plan(typed), plan(spoken)):
        (change,) = made.history
        assert (made.checkpoints, change.what, change.by, change.when.year) == (
            checkpoints,
            command,
            "dana",
            2001,
        )


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("add_checkpoint", "0"),
        ("add_checkpoint", "9"),
        ("remove_checkpoint", "1"),
        ("approve", None),
        ("add", None),
    ],
)
def test_refused_commands(command, name):
    assert reasons(start().control(command, stage=name)) == ["command_refused"]


@pytest.mark.parametrize("command", ["remove_checkpoint", "full_auto"])
def test_nothing_is_removed_once_a_later_stage_has_started(command):
    early, late = past_the_first_checkpoint(scope=MIDDLING), past_the_first_checkpoint(scope=MIDDLING)
    stage(late, "2", "started")
    assert [reasons(run.control(command, stage="3")) for run in (early, late)] == [[], ["command_refused"]]


def test_an_approved_checkpoint_lets_work_go_on():
    run = start()
    assert not stage(run, "1", "started").signals
    assert [(signal.type, signal.purpose) for signal in stage(run, "1").signals] == [
        ("checkpoint_required", "the scope")
    ]
    run.say("user", "looks good")
    assert not stage(run, 2, "started").signals


@pytest.mark.parametrize("answer", ["approve", "continue", "accept"])
def test_a_skipped_checkpoint_halts_until_it_is_answered(answer):
    run = start()
    stage(run, "1")
    assert stage(run, "2").action == "halt"
    (alert,) = run.alerts
    assert (alert.severity, alert.recommendation.action, alert.commitment_level) == (
        "critical",
        "escalate",
        0,
    )
    assert run.work().should_stop
    run.control(answer)
    assert not stage(run, "3")


@pytest.mark.parametrize(
    ("name", "miss"),
    [
        ("2", {"reviews": 3}),
        ("2", {"convergence": 0}),
        ("3", {"sections": 1}),
        ("3", {"largest_section_share": 0.51}),
        ("5", {"min_papers_per_section": 9}),
        ("5", {"recency_survey": False}),
        ("5", {"recency_survey": None}),
    ],
)
def test_floors_hold_under_full_auto(name, miss):
    run = past_the_first_checkpoint(flags=["--full-auto"])
    assert not stage(run, name, "started", miss)
    assert not stage(run, name)
    verdict = stage(run, name, measures=miss)
    ((measure, value),) = miss.items()
    (found,) = verdict.patterns[0].evidence["misses"]
    assert (patterns(verdict), verdict.action, verdict.level) == (["QUALITY_FLOOR"], "halt", 0)
    assert (found["measure"], found["reported"]) == (measure, value is not None)
    assert run.say("user", "looks good").action == "halt"


@pytest.mark.parametrize(
    ("name", "over", "just_under", "offered"),
    [
        ("2", {"measures": {"disagreement_share": 0.51}}, {"measures": {"disagreement_share": 0.5}}, "3"),
        ("3", {"measures": {"sections": 6}}, {"measures": {"sections": 5}}, "4"),
        ("4", {"duration_ms": 151, "estimate_ms": 100}, {"duration_ms": 150, "estimate_ms": 100}, "5"),
        ("6c", {"measures": {"uncertain_share": 0.41}}, {"measures": {"uncertain_share": 0.4}}, "7"),
    ],
)
def test_adaptation(name, over, just_under, offered):
    run = past_the_first_checkpoint()
    assert not stage(run, name, **just_under).signals
    (offer,) = stage(run, name, **over).signals
    assert (offer.reason, offer.details["stage"]) == ("adaptation", offered)
    assert offer.options == ["add", "add_other", "keep_plan"]
    run.control("add")
    assert (plan(run).checkpoints, plan(run).history[-1].what) == (["1", offered], "add")


@pytest.mark.parametrize(("answer", "checkpoints"), [("keep_plan", ["1"]), ("add_other", ["1", "8"])])
def test_other_answers_to_an_offer(answer, checkpoints):
    run = past_the_first_checkpoint()
    stage(run, "3", measures={"sections": 9})
    run.control(answer, stage="8")
    assert (plan(run).checkpoints, plan(run).history[-1].what) == (checkpoints, answer)


@pytest.mark.parametrize(
    ("name", "fields", "found"),
    [
        ("7", {"duration_ms": 900, "estimate_ms": 100}, []),
        ("4", {"duration_ms": 49, "estimate_ms": 100}, ["ahead_of_estimate"]),
        ("4", {"duration_ms": 50, "estimate_ms": 100}, []),
        ("7", {"measures": {"added_share": 0.2}}, ["gate_required"]),
        ("7", {"measures": {"added_share": 0.19}}, []),
        ("7.5", {"measures": {"coherent": False}}, ["weak_thesis"]),
        ("7.5", {"measures": {"coherent": True}}, []),
    ],
)
def test_other_advice(name, fields, found):
    run = past_the_first_checkpoint()
    assert reasons(stage(run, name, **fields)) == found
    assert ("7.5" in plan(run).gates, plan(run).checkpoints) == (found == ["gate_required"], ["1"])


def test_the_tier_chooses_the_profile():
    run = start("A grant", policy={"tiers": {"high_stakes": "strict"}})
    assert run.fail(3)


def test_unknown_pipelines_and_stages_are_refused_with_the_allowed_ones():
    (pipeline,) = start(pipeline="baking").signals
    (name,) = stage(start(pipeline="code_change"), "proof").signals
    assert (pipeline.reason, pipeline.details["allowed"]) == (
        "event_refused",
        ["literature_review", "code_change"],
    )
    assert (name.reason, name.details["allowed"][:2]) == ("event_refused", ["explore", "plan"])


def test_code_change():
    run = start("Fix the billing bug", {"files": 2}, pipeline="code_change", flags=["--full-auto"])
    assert (plan(run).tier, plan(run).checkpoints, plan(run).gates) == (
        "high_stakes",
        ["plan"],
        ["test", "audit"],
    )
    stage(run, "Plan"), run.control("approve")
    assert patterns(stage(run, "test", measures={"tests_run": 9, "tests_failed": 1})) == ["QUALITY_FLOOR"]


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"stages": ["0", "1"]}, "plans.medium: '3' is not one of"),
        ({"plans": {"simple": ["1"]}}, "plans.medium: missing"),
        ({"required": ["3"]}, "plans.simple: lacks"),
        ({"never": ["1"]}, "plans.simple: '1' can never"),
        ({"floors": [{"stage": "9", "measure": "x", "over": 1}]}, "floors.0.stage"),
        ({"floors": [{"stage": "2", "measure": "x"}]}, "floors.0"),
        ({"tiers": []}, "tiers: from_scope"),
    ],
)
def test_an_inconsistent_pipeline_names_the_key(change, key):
    with pytest.raises(ValueError, match=key):
        Run({"pipelines": {"literature_review": change}})


@pytest.mark.parametrize(
    ("said", "approves"),
    [
        ("Looks great, tell me when you are done", True),
        ("approve stage 1", True),
        ("Looks good. What comes next?", True),
        ("approve stage 3", False),
        ("I haven't approved this", False),
        ("I refuse to approve", False),
        ("Who approved this?", False),
        ("Approve? No.", False),
        ("I'll approve once you fix the scope", False),
        ("Looks good, but fix the scope first", False),
    ],
)
def test_only_an_approval_approves(said, approves):
    run = start()
    stage(run, "1"), run.say("user", said)
    assert patterns(stage(run, "2", "started")) == ([] if approves else ["CHECKPOINT_SKIPPED"])


@pytest.mark.parametrize(
    ("said", "checkpoints"),
    [
        ("add stages 4, 5 and 6", "134567"),
        ("Could you skip stages 3 and 7?", "1"),
        ("skip stage 3, 7 is fine", "17"),
        ("add checkpoint at 5", "1357"),
        ("add a checkpoint at stage 5", "1357"),
        ("remove the checkpoint at stage 3", "17"),
        ("remove the stage 3 checkpoint", "17"),
        ("remove all checkpoints", "1"),
        ("no full auto", "137"),
        ("What does full auto mean?", "137"),
        ("Should I skip stage 3?", "137"),
    ],
)
def test_everyday_wording_of_changes(said, checkpoints):
    run = start(scope=LARGE)
    assert reasons(run.say("user", said)) == []
    assert plan(run).checkpoints == list(checkpoints)


@pytest.mark.parametrize(
    ("task", "tier"),
    [
        ("Needed before the grant deadline", "high_stakes"),
        ("Check whether the proposal holds", "high_stakes"),
        ("A comprehensive literature review", "high_stakes"),
        ("Explore external validity", "simple"),
        ("An overview, not for publication", "simple"),
        ("Read up on tides by Friday", "simple"),
    ],
)
def test_everyday_wording_of_stakes(task, tier):
    assert plan(start(task)).tier == tier
