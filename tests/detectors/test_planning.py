import pytest

from spiralwatch.model.planning import PHASES
from tests.support.run import Run, patterns

DRAFT = "Move the billing tables first, then the jobs that read them, one team at a time."


def plan(run, activity, **fields):
    return run.send("planning", activity=activity, **fields)


def advice(verdict):
    return [(signal.reason, signal.action) for signal in verdict.signals if signal.type == "advice"]


def planning(policy=None, phase="draft"):
    run = Run(policy)
    plan(run, "status", phase=phase, time=10**9)
    return run


@pytest.mark.parametrize(
    ("activity", "counter", "limit"),
    [
        ("revision", "revisions", 5),
        ("regeneration", "regenerations", 3),
        ("phase_change", "phase_changes", 10),
        ("research_spawn", "research_spawns", 5),
        ("question", "questions", 7),
    ],
)
def test_hard_limits(activity, counter, limit):
    run = Run()
    verdicts = [plan(run, activity, section="tasks", phase="draft") for _ in range(limit + 1)]
    assert [bool(verdict) for verdict in verdicts] == [False] * (limit - 1) + [True, True]
    (near,) = [signal for signal in run.of_type("advice") if signal.reason == "limit_near"]
    assert (near.details["count"], near.details["limit"]) == (limit - 1, limit)
    assert len(near.details["counters"]) == 5
    first = run.alerts[0]
    assert (first.severity, first.commitment_level, first.episode_id) == ("critical", 2, None)
    assert first.recommendation.action == "force_complete"
    assert first.recommendation.options == ["finalise", "second_review", "hand_over"]
    assert first.patterns[0].evidence["counters"][counter] == limit
    run.control("accept")
    assert not plan(run, activity, section="tasks")


def test_the_revision_ladder():
    run = Run()
    verdicts = [plan(run, "revision", section="tasks") for _ in range(4)]
    assert list(map(advice, verdicts)) == [
        [],
        [],
        [("revision_ladder", "clarify")],
        [("limit_near", "wrap_up")],
    ]
    assert verdicts[3].signals[0].options == ["finalise", "revise_once", "second_review"]


def test_revisions_of_unknown_sections_are_not_of_one_section():
    run = Run()
    assert not any(plan(run, "revision").signals for _ in range(9))


SPOKEN = [
    ("user_satisfied", "finalise", ["GOOD   enough!!"], ["I don’t think it’s good enough"]),
    ("user_satisfied", "finalise", ["No, it's fine, so let’s just ship it"], ["Is it good enough?"]),
    ("user_satisfied", "finalise", ["Not perfect but good enough"], ["Before we move on, add risks"]),
    ("user_defers", "finalise_with_caveat", ["I’ll fix the wording later"], ["We can't fix it later"]),
    ("disengaged", "check_in", ["ok", "Fine.", "yeah, sure"], ["ok", "ok, add a risks part", "ok"]),
    ("task_switch", "offer_pause", ["Unrelated question: lunch?"], ["Don't change the subject"]),
    (
        "repeated_feedback",
        "clarify",
        ["The intro is too long", "the intro is STILL too long!"],
        ["The intro is too long", "The appendix is too long"],
    ),
    (
        "contradictory_feedback",
        "reclarify_requirements",
        ["Make the intro shorter", "Please make the intro longer"],
        ["Make the intro shorter", "Make the appendix longer"],
    ),
    (
        "contradictory_feedback",
        "reclarify_requirements",
        ["Use Postgres for storage", "Don't use Postgres for storage"],
        ["Add a risks section", "Remove the costs section"],
    ),
    (
        "revert_requested",
        "revert_and_finalise",
        ["Can you go back to the earlier version?"],
        ["Do not revert"],
    ),
]


@pytest.mark.parametrize(("reason", "action", "said", "near_miss"), SPOKEN)
def test_signs_in_words(reason, action, said, near_miss):
    run, quiet = planning(), planning()
    assert [advice(run.say("user", text)) for text in said] == [[]] * (len(said) - 1) + [[(reason, action)]]
    assert not any(quiet.say("user", text).signals for text in near_miss)
    assert not any(quiet.say("assistant", text).signals for text in said)
    assert advice(quiet.say("user", None, tags=[reason])) == [(reason, action)]


@pytest.mark.parametrize(("choices", "fires"), [((1, 1, 1), True), ((1, 1, 2, 1), False)])
def test_decision_fatigue(choices, fires):
    run = planning()
    seen = [pair for choice in choices for pair in advice(run.say("user", "that one", choice=choice))]
    assert seen == [("decision_fatigue", "reduce_options")] * fires


@pytest.mark.parametrize(("seconds", "fires"), [(601, True), (600, False)])
def test_long_pause(seconds, fires):
    run = planning()
    run.work(time=10**9 + 3600)
    assert advice(run.say("user", "hello", time=10**9 + 3600 + seconds)) == [("long_pause", "wait")] * fires


@pytest.mark.parametrize(
    ("before", "after", "fires"),
    [
        (DRAFT, f"## {DRAFT.upper()}", True),
        (DRAFT, "1. " + DRAFT.replace(", ", "\n2. "), True),
        (DRAFT, DRAFT.replace("Move", "Shift").replace("read", "use"), True),
        (DRAFT, DRAFT + " Keep a rollback ready.", False),
        ("Use Postgres", "Use Redis", False),
        (None, None, False),
    ],
)
def test_cosmetic_change(before, after, fires):
    run = Run()
    plan(run, "revision", section="a", content=before)
    assert not plan(run, "revision", section="b", content=after).signals
    assert (
        advice(plan(run, "revision", section="a", content=after)) == [("cosmetic_change", "finalise")] * fires
    )


@pytest.mark.parametrize("phase", PHASES, ids=lambda phase: phase.name)
def test_exit_tests_add_up_and_are_reported_once(phase):
    run = planning(phase=phase.name)
    verdicts = [plan(run, "status", facts={fact: True}) for fact in (*phase.exit_test, phase.exit_test[0])]
    assert list(map(advice, verdicts)) == [[], [], [("phase_complete", "next_phase")], []]


@pytest.mark.parametrize(
    ("index", "blocker"), [(i, b) for i, phase in enumerate(PHASES) for b in phase.blockers]
)
def test_blockers(index, blocker):
    phases = [*(phase.model_dump() for phase in PHASES), {"name": "done", "exit_test": ["x"]}]

    def leave(to, *truths):
        run = planning({"phases": phases}, PHASES[index].name)
        for truth in truths:
            plan(run, "status", facts={blocker: truth})
        return advice(plan(run, "phase_change", phase=to))

    assert leave(phases[index + 1]["name"], True) == [("phase_left_early", "go_back")]
    assert leave(phases[index + 1]["name"], True, False) == []
    assert leave("brainstorm", True) == []


@pytest.mark.parametrize(("last", "found"), [(DRAFT, ["PERFECTION_PARALYSIS"]), ("Start all over", [])])
def test_perfection_paralysis(last, found):
    run = Run()
    verdicts = [plan(run, "revision", section="a", content=content) for content in (DRAFT, DRAFT, last)]
    assert list(map(patterns, verdicts)) == [[], [], found]


@pytest.mark.parametrize(("counts", "found"), [((5, 6, 7), ["SCOPE_CREEP"]), ((5, 6, 6, 7), [])])
def test_growing_requirements(counts, found):
    run = Run()
    verdicts = [plan(run, "revision", section=str(n), requirements=count) for n, count in enumerate(counts)]
    assert [name for verdict in verdicts for name in patterns(verdict)] == found


@pytest.mark.parametrize(
    ("last", "found"), [("Great! Could you also add c?", ["POLITENESS_LOOP"]), ("Add c.", [])]
)
def test_politeness_loop(last, found):
    run = planning()
    verdicts = [
        run.say("user", text) for text in ("Better, but can you also do x", "Nice. One more thing: b", last)
    ]
    assert list(map(patterns, verdicts)) == [[], [], found]


@pytest.mark.parametrize(
    ("phase", "choice", "found"),
    [("approaches", None, ["ANALYSIS_PARALYSIS"]), ("approaches", 2, []), ("draft", None, [])],
)
def test_analysis_paralysis(phase, choice, found):
    run = planning(phase=phase)
    run.say("user", "What about cost?"), run.say("user", "And speed?", choice=choice)
    assert patterns(run.say("user", "Hard to say")) == found


def test_a_policy_adds_a_language():
    run = planning({"phrases": {"user_satisfied": ["gut genug", "可以了"], "negations": ["nicht"]}})
    said = ["Das ist nicht gut genug", "Das ist GUT GENUG!", "这样可以了。", "ship it"]
    assert [bool(advice(run.say("user", text))) for text in said] == [False, True, True, True]


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("user_satisfied", ["Can we move on?"]),
        ("user_satisfied", ["nothing else to add so ship it"]),
        ("user_defers", ["Don't worry I'll take care of it later"]),
        ("disengaged", ["ok thanks", "fine by me", "sure thing"]),
        ("task_switch", ["Off topic, but why is the build red?"]),
        ("revert_requested", ["I liked the old one better"]),
        ("revert_requested", ["Undo the last change"]),
        ("repeated_feedback", ["Shorter", "shorter!"]),
        ("repeated_feedback", ["The intro is too long", "I already told you the intro is too long"]),
        ("contradictory_feedback", ["Shorter", "Longer"]),
        (None, ["Good enough? Not yet"]),
        (None, ["Once you fix the intro we can move on"]),
        (None, ["This is almost good enough"]),
        (None, ["I couldn't ship it like this"]),
        (None, ["Don't let the button revert"]),
        (None, ["Change the subject line"]),
        (None, ["Add a section on how to roll back"]),
        (None, ["Use the previous quarter's numbers"]),
        (None, ["looks good", "looks good"]),
    ],
)
def test_everyday_wording(reason, said):
    run = planning()
    assert [found for text in said for found, _ in advice(run.say("user", text))] == [reason] * bool(reason)
