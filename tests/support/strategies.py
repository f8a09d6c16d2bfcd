"""Hypothesis strategies for streams of valid events: mostly from small pools, so that they do loop."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from spiralwatch.model.codec import parse_event
from spiralwatch.model.events import ANSWERS, EXPLORATION_COMMANDS, PLAN_COMMANDS

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=HealthCheck
)

any_text = st.text(st.characters(), max_size=30)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["command", "status", "error", "duration", "rc"]) | any_text, inner, max_size=3
        )
    ),
    max_leaves=5,
)
paths = st.lists(
    st.sampled_from(["a.py", "./b.py", "c\\d.py", "*.py", "[", "**", "/", ".."]) | any_text, max_size=4
)
amounts = st.floats(0, 1e12)


def pool(*values, otherwise):
    return st.sampled_from(values) | otherwise


def event(kind, required=None, **optional):
    common = {
        "time": pool(10**9, 10**9 + 700, otherwise=st.integers(0, 4 * 10**9)),
        "profile": st.sampled_from(["default", "strict", "tight", "missing"]),
        "labels": st.dictionaries(any_text, any_text, max_size=2),
    }
    return st.fixed_dictionaries({"type": st.just(kind), **(required or {})}, optional=common | optional)


actions = event(
    "tool_action",
    {
        "tool": pool("bash", "edit", "sleep", otherwise=any_text),
        "args": pool("ls", {"command": "sleep 1"}, otherwise=any_json),
        "result": pool("ok", "Error: token=abc", "pending", "HTTP 503", otherwise=any_json),
    },
    success=st.booleans(),
    batch_id=st.just("b"),
    tokens=st.integers(0, 10**12),
    cost_usd=amounts,
    duration_ms=amounts,
)
iterations = event(
    "iteration",
    {"iteration": st.integers(0, 9), "checklist_score": pool(0.5, 1, otherwise=st.floats(0, 1))},
    files_modified=paths,
    scope_baseline=paths,
    checklist_total=st.integers(0, 20),
    time_spent_ms=amounts,
    file_hashes=st.dictionaries(st.just("a.py"), st.sampled_from("xy")),
)
messages = event(
    "message",
    {"role": st.sampled_from(["assistant", "agent", "system", "user"])},
    text=pool(
        "Thanks", "ok", "go deeper, add stage 7", "make it shorter", "again and " * 40, otherwise=any_text
    ),
)
stages = st.sampled_from(["0", "1", "2", "3", "6c", "7", "7.5", "nowhere"])
names = pool("a", "b", otherwise=any_text)
planning = event(
    "planning",
    {"activity": st.sampled_from(["revision", "regeneration", "phase_change", "question", "status"])},
    section=names,
    phase=pool("draft", "approaches", "review", otherwise=any_text),
    content=pool("one two three four five", otherwise=any_text),
    requirements=st.integers(0, 3),
    facts=st.dictionaries(st.just("sections_missing"), st.booleans()),
)
exploration = event(
    "exploration",
    {"mode": st.sampled_from(["association", "integration"])},
    node=names,
    depth=st.integers(0, 8),
    breadth=st.integers(0, 8),
    concepts=st.lists(names, max_size=3),
    claims=st.dictionaries(names, st.booleans(), max_size=2),
    unexplored=st.lists(names, max_size=2),
    tokens=st.integers(0, 900),
)
measures = st.dictionaries(st.sampled_from(["sections", "added_share", "coherent"]), st.booleans() | amounts)
KINDS = [
    planning,
    exploration,
    event("stage", {"stage": stages, "status": st.sampled_from(["started", "completed"])}, measures=measures),
    event("control", {"command": st.sampled_from(EXPLORATION_COMMANDS + PLAN_COMMANDS)}, stage=stages),
    event("session_start", {"pipeline": st.just("literature_review")}, preset=st.just("ultrathink")),
    actions,
    iterations,
    messages,
    event("control", {"command": st.sampled_from(ANSWERS)}),
    event("session_start", task=any_text, scope_baseline=paths),
]


@st.composite
def streams(draw, session_id="s"):
    """Short runs of events, each run repeated a few times, and perhaps an end."""
    laps = st.tuples(st.lists(st.one_of(KINDS), min_size=1, max_size=3), st.integers(1, 12))
    fields = [one for lap, times in draw(st.lists(laps, min_size=1, max_size=4)) for one in lap * times]
    fields += draw(st.lists(st.just({"type": "session_end"}), max_size=1))
    return [
        parse_event({**one, "session_id": session_id, "event_id": f"e{n}"}) for n, one in enumerate(fields)
    ]
