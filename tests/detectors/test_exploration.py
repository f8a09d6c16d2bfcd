import pytest

from spiralwatch.model.codec import InvalidEvent, encode_signal
from tests.support.run import Run


def explore(run, mode="association", **fields):
    return run.send("exploration", mode=mode, **{"depth": 0, "concepts": [f"c{run.count}"], **fields})


def reasons(verdict):
    return [signal.reason for signal in verdict.signals]


def started(**start):
    run = Run()
    run.send("session_start", **start)
    return run


@pytest.mark.parametrize(("column", "preset"), list(enumerate(["shallow", "standard", "deep"])))
@pytest.mark.parametrize(
    ("mode", "depths", "breadths"),
    [
        ("association", (1, 2, 4), (2, 3, 5)),
        ("prospection", (2, 3, 5), (2, 3, 5)),
        ("wandering", (3, 5, 10), (2, 2, 4)),
        ("integration", (2, 3, 7), None),
    ],
)
def test_limits(mode, depths, breadths, column, preset):
    run, breadth = started(preset=preset), breadths[column] if breadths else 999
    assert reasons(explore(run, mode, depth=depths[column] - 1, breadth=breadth)) == []
    assert reasons(explore(run, mode, breadth=breadth + 1)) == (["breadth_exceeded"] if breadths else [])
    assert reasons(explore(run, mode, depth=depths[column])) == ["depth_limit"]


@pytest.mark.parametrize(
    ("task", "depth"),
    [
        ("Briefly, what is this?", 3),
        ("An EXHAUSTIVE look", 10),
        ("No need to be thorough", 5),
        ("The quickest route", 5),
        ("ultrathink about it", 10),
        ("Wander through 8 concepts", 8),
        ("Quick, with depth seven", 7),
        ("Follow it to order 40", 10),
        ("Explore deep learning", 5),
        ("If possible be thorough", 10),
        ("See whether it holds 3 levels deep", 3),
    ],
)
def test_the_task_sets_the_depth(task, depth):
    run = started(task=task)
    assert [reasons(explore(run, "wandering", depth=d)) for d in (depth - 1, depth)] == [[], ["depth_limit"]]


def test_ultrathink_has_four_budgets_and_several_integration_passes():
    run = started(task="Ultrathink")
    assert [reasons(explore(run, tokens=4000)) for _ in range(2)] == [[], ["budget"]]
    passes = [reasons(explore(run, "integration", depth=7)) for _ in range(3)]
    assert passes == [["next_pass"], ["next_pass"], ["depth_limit"]]


CAUSES = [
    ("goal_met", {"goal_met": True}, {"goal_met": False}),
    ("insight", {"insight": "Caches go cold"}, {"text": "I don't think this explains why"}),
    (
        "contradiction",
        {"claims": {"PRICES rise.": False}},
        {"claims": {"prices rise": True, "rents rise": False}},
    ),
    ("saturation", {"concepts": list("ABCDE")}, {"concepts": list("abxyz")}),
    ("budget", {"tokens": 401}, {"tokens": 0}),
    ("depth_limit", {"depth": 2}, {"depth": 1}),
]


def under_way():
    run = Run()
    for _ in range(3):
        explore(run, concepts=list("abcde"), claims={"prices rise": True}, tokens=533)
    return run


@pytest.mark.parametrize("index", range(len(CAUSES)), ids=lambda index: CAUSES[index][0])
def test_the_first_reason_wins_and_a_mode_converges_once(index):
    fresh = {"concepts": list("vwxyz")}
    fields = fresh | {name: value for _, cause, _ in CAUSES[index:] for name, value in cause.items()}
    run = under_way()
    assert reasons(explore(run, **fields)) == [CAUSES[index][0]]
    assert reasons(explore(run, **fields)) == []
    assert reasons(explore(under_way(), **fresh | CAUSES[index][2])) == []


def test_one_return_is_advised_on_and_three_running_are_saturation():
    run = Run()
    seen = [reasons(explore(run, node=node)) for node in "abacaba"]
    assert seen == [[], [], ["revisit"], [], ["revisit"], [], ["saturation"]]


def test_the_report():
    run = Run()
    explore(run, node="a", depth=0, concepts=["x", "y"], unexplored=["b", "c"], claims={"p": True})
    (report,) = explore(
        run, node="b", depth=1, concepts=["y", "z"], questions=["why?"], claims={"p": False}
    ).signals
    assert (report.concepts, report.path, report.unexplored) == (["x", "y", "z"], ["a", "b"], ["c"])
    assert (report.questions, report.depths_not_reached) == (["why?"], [2, 3, 4])
    assert [(row.depth, row.new_concepts, row.insights) for row in report.log] == [
        (0, ["x", "y"], 0),
        (1, ["z"], 0),
    ]
    assert [step.rpartition(" ")[2] for step in report.next_steps] == ["true.", "false."]


def test_with_excerpts_off_the_report_holds_no_text():
    run = Run({"excerpts": False})
    (report,) = explore(run, node="hush", concepts=["hush"], insight="hush", questions=["hush"]).signals
    assert b"hush" not in encode_signal(report)


SAID = {
    "deeper": "Go deeper!",
    "broader": "a bit broader, please",
    "enough": "OK, that’s enough",
    "keep_going": "Keep going.",
    "new_angle": "try a new angle",
    "summarise": "Can you summarize?",
}


@pytest.fixture(params=["control", "words"])
def command(request):
    return lambda run, name: run.control(name) if request.param == "control" else run.say("user", SAID[name])


@pytest.mark.parametrize(
    ("name", "field", "limit", "ceiling"), [("deeper", "depth", 2, 4), ("broader", "breadth", 3, 5)]
)
def test_deeper_and_broader_reopen_up_to_the_ceiling(command, name, field, limit, ceiling):
    run = Run()
    explore(run, depth=2)
    limits = [command(run, name).signals[0].details[f"{field}_limit"] for _ in range(2)]
    assert limits == [limit + 1, ceiling]
    assert reasons(command(run, name)) == ["command_refused"]
    assert reasons(explore(run, depth=4)) == ["depth_limit"]


def test_enough_and_summarise(command):
    run = Run()
    explore(run, node="a")
    assert not run.say("user", "That is not enough, and don't go deeper").signals
    (summary,) = command(run, "summarise").signals
    assert (summary.type, summary.details["path"]) == ("advice", ["a"])
    assert reasons(command(run, "enough")) == ["requested"]


def test_keep_going_grants_one_more_budget(command):
    run = Run()
    explore(run, tokens=2000), command(run, "keep_going")
    assert [reasons(explore(run, tokens=tokens)) for tokens in (1000, 200, 800)] == [
        [],
        ["budget_near"],
        ["budget"],
    ]


def test_a_new_angle_forgets_the_ground_and_keeps_the_depth(command):
    run = Run()
    explore(run, node="a"), command(run, "new_angle")
    assert [reasons(explore(run, node=node, depth=d)) for node, d in (("a", 1), ("b", 2))] == [
        [],
        ["depth_limit"],
    ]


def test_an_unknown_mode_is_refused_with_the_allowed_ones():
    with pytest.raises(InvalidEvent, match=r"mode: .*'association'"):
        explore(Run(), "dreaming")


@pytest.mark.parametrize(
    ("said", "found"),
    [
        ("ok enough, thanks", ["requested"]),
        ("That's enough, no deeper", ["requested"]),
        ("go on", ["operator"]),
        ("Go deeper?", ["operator"]),
        ("sum it up", ["summary"]),
        ("Enough?", []),
        ("Prices go on rising", []),
        ("The deeper problem is the cache", []),
        ("Before you go deeper, wait", []),
    ],
)
def test_everyday_wording(said, found):
    run = Run()
    explore(run)
    assert reasons(run.say("user", said)) == found
