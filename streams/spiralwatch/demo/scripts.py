"""What simulated agents do. A script yields one session's events, less their ids and times.

Scripts know nothing of the detectors: whether an alert comes is for the real core to decide.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

Step = dict[str, Any]
Steps = Iterator[Step]

_MODULES = ("billing", "invoices", "ledger", "checkout", "accounts", "refunds", "shipping", "catalog")
_TOPICS = ("heat pump efficiency", "grid battery costs", "tidal power output", "rail freight emissions")
_VERBS = ("parse", "validate", "merge", "export", "retry", "round", "cancel", "audit", "archive", "split")


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    agent: str
    task: str
    stuck: bool
    steps: Callable[[Random], Steps]
    start: Step = field(default_factory=dict)  # further fields of its session_start


def _call(tool: str, result: object, *, success: bool = True, **args: object) -> Step:
    return {"type": "tool_action", "tool": tool, "args": args, "result": result, "success": success}


def _iteration(rng: Random, number: int, score: float, *files: str, minutes: int = 4) -> Step:
    return {
        "type": "iteration",
        "iteration": number,
        "checklist_score": score,
        "files_modified": list(files),
        "time_spent_ms": minutes * 60_000 + rng.randrange(30_000),
    }


def _read_code(rng: Random, files: int) -> Steps:
    for module in rng.sample(_MODULES, files):
        source = "\n".join(f"def {verb}_{module}(record): ..." for verb in rng.sample(_VERBS, 4))
        yield _call("read_file", source, path=f"src/{module}.py")


def _run_tests(rng: Random, failing: list[str]) -> Step:
    lines = [f"FAILED tests/test_orders.py::test_{name} - AssertionError" for name in failing]
    lines.append(f"{len(failing)} failed, {48 - len(failing)} passed in {rng.uniform(1, 4):.2f}s")
    return _call("bash", "\n".join(lines), success=not failing, command="pytest -q")


def _fix_tests(rng: Random) -> Steps:
    failing = rng.sample(_VERBS, rng.randint(4, 7))
    yield _run_tests(rng, failing)
    while failing:
        verb = failing.pop()
        yield _call("edit_file", "1 replacement made", path="src/orders.py", old=verb, new=f"{verb}_checked")
        yield _run_tests(rng, failing)


def _fixes_a_bug(rng: Random) -> Steps:
    yield from _read_code(rng, 4)
    yield from _fix_tests(rng)
    yield {"type": "message", "role": "assistant", "text": "All 48 tests pass now."}


def _pages_through_an_api(rng: Random) -> Steps:
    for page in range(1, rng.randint(12, 18)):
        orders = [f"order-{rng.randrange(10**6)}" for _ in range(3)]
        yield _call(
            "http_get", {"page": page, "orders": orders}, url=f"https://shop.example/orders?page={page}"
        )


def _polls_a_rollout(rng: Random) -> Steps:
    yield _call("start_rollout", "rollout accepted", service="checkout")
    for percent in sorted(rng.sample(range(1, 100), 12)):
        yield _call("rollout_status", f"in progress: {percent}% of pods updated", service="checkout")
    yield _call("rollout_status", "complete", service="checkout")


def _answers_tickets(rng: Random) -> Steps:
    for ticket in rng.sample(range(4000, 5000), 7):
        yield _call("get_ticket", f"#{ticket}: a question on {rng.choice(_MODULES)}", ticket=ticket)
        yield _call("close_ticket", "ok", ticket=ticket)


def _builds_a_feature(rng: Random) -> Steps:
    for number, module in enumerate(rng.sample(_MODULES, 5), 1):
        yield _iteration(rng, number, number / 5, f"src/{module}.py", f"tests/test_{module}.py")


def _reruns_a_failing_install(rng: Random) -> Steps:
    yield from _read_code(rng, 2)
    for _ in range(rng.randint(11, 13)):
        error = "npm ERR! code ERESOLVE\nnpm ERR! unable to resolve dependency tree"
        yield _call("bash", error, success=False, command="npm install")


def _bounces_between_two_pages(rng: Random) -> Steps:
    topic = rng.choice(_TOPICS)
    for region in ("Europe", "Asia", "Africa"):
        yield _call("web_search", f"8 articles on {topic} in {region}", query=f"{topic} {region}")
    for _ in range(rng.randint(6, 7)):
        yield _call("web_search", "1. Annual survey (journal.example/survey)", query=f"{topic} raw data")
        yield _call(
            "open_page", "Abstract only. See the publisher's site.", url="https://journal.example/survey"
        )


def _rewords_a_refused_query(rng: Random) -> Steps:
    yield _call("list_tables", ["customers", "payments", "refunds"])
    columns = [
        "*",
        "id",
        "amount",
        "count(*)",
        "sum(amount)",
        "max(amount)",
        "currency",
        "status",
        "1",
        "payer",
    ]
    for column in rng.sample(columns, len(columns)):
        error = "ERROR: permission denied for table payments"
        yield _call("run_sql", error, success=False, query=f"SELECT {column} FROM payments")


def _loops_then_recovers(rng: Random) -> Steps:
    for _ in range(6):
        error = "ModuleNotFoundError: No module named 'yaml'"
        yield _call("bash", error, success=False, command="python manage.py migrate")
    yield _call("bash", "Successfully installed PyYAML", command="pip install pyyaml")
    yield _call("bash", "Applying orders.0007_currency... OK", command="python manage.py migrate")
    yield from _read_code(rng, 5)
    yield from _fix_tests(rng)


def _rewrites_the_same_files(rng: Random) -> Steps:
    files = [f"src/{module}.py" for module in rng.sample(_MODULES, 3)]
    for number, score in enumerate((0.3, 0.5, 0.6, 0.5), 1):
        yield _iteration(rng, number, score, *files)
    yield _iteration(rng, 5, 0.5, *files, minutes=14)


def _polishes_finished_work(rng: Random) -> Steps:
    for number, (module, score) in enumerate(
        zip(rng.sample(_MODULES, 5), (0.4, 0.7, 1, 1, 1), strict=True), 1
    ):
        yield _iteration(rng, number, score, f"docs/{module}.md")


def _revises_a_plan_for_ever(rng: Random) -> Steps:
    for verb, module in zip(rng.sample(_VERBS, 5), rng.sample(_MODULES, 5), strict=True):
        content = f"First {verb} the {module} tables. Then {verb} the {module} jobs, one team at a time."
        yield {
            "type": "planning",
            "activity": "revision",
            "phase": "draft",
            "section": "rollout",
            "content": content,
        }
        yield {"type": "message", "role": "user", "text": f"Better, but could you also cover {module}?"}


def _explores_to_an_insight(rng: Random) -> Steps:
    for depth, module in enumerate(rng.sample(_MODULES, 3), 1):
        concepts = [f"{module} {verb}" for verb in rng.sample(_VERBS, 3)]
        text = f"This explains why {module} is slow." if depth == 3 else None
        step = {"mode": "association", "node": module, "depth": depth, "concepts": concepts, "text": text}
        yield {"type": "exploration", **step}


def _reviews_under_oversight(rng: Random) -> Steps:
    measures = {"reviews": rng.randint(5, 9), "convergence": 2, "sections": 4, "largest_section_share": 0.3}
    for stage in "123":
        yield {"type": "stage", "stage": stage, "status": "completed", "measures": measures}
        if stage != "2":
            yield {"type": "message", "role": "user", "text": "Looks good."}


SCRIPTS = (
    Script("fix-bug", "coder", "Make the order tests pass", False, _fixes_a_bug),
    Script("upgrade-deps", "coder", "Upgrade the front end", True, _reruns_a_failing_install),
    Script("export-orders", "analyst", "Export last month's orders", False, _pages_through_an_api),
    Script("find-source", "researcher", "Find the survey's raw data", True, _bounces_between_two_pages),
    Script("roll-out", "deployer", "Roll out the checkout service", False, _polls_a_rollout),
    Script("refactor", "builder", "Split up the payment code", True, _rewrites_the_same_files),
    Script("triage", "support", "Close the answered tickets", False, _answers_tickets),
    Script("migrate-db", "coder", "Apply the currency migration", True, _loops_then_recovers),
    Script("add-feature", "builder", "Add refunds by instalment", False, _builds_a_feature),
    Script("sum-revenue", "analyst", "Total this quarter's payments", True, _rewords_a_refused_query),
    Script("fix-flake", "coder", "Fix the nightly failures", False, _fixes_a_bug),
    Script("write-docs", "builder", "Document the public API", True, _polishes_finished_work),
    Script("brainstorm", "researcher", "A thorough look at slow checkouts", False, _explores_to_an_insight),
    Script("plan-rollout", "planner", "Plan the database move", True, _revises_a_plan_for_ever),
    Script(
        "review-papers",
        "researcher",
        "Compare approaches to grid storage",
        False,
        _reviews_under_oversight,
        {"pipeline": "literature_review", "scope": {"items": 20, "themes": 2, "maturity": "emerging"}},
    ),
)
