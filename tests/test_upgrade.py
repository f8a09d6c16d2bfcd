"""The first release writes state, and today's code takes it over, beside the old guard and `notify`."""

import json
import subprocess
from contextlib import ExitStack, closing

import pytest

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.model.codec import parse_event
from spiralwatch.model.signals import ALERT_TYPES, DROPPED_UNANSWERED
from tests.support.first_release import FirstRelease
from tests.support.notifiers import NotifierProcess, Webhook
from tests.support.run import ERROR
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment

FAILURE = {"type": "tool_action", "tool": "bash", "args": "pytest -q", "result": ERROR, "success": False}
SUCCESS = {"type": "tool_action", "tool": "read", "args": "a.py", "result": "import os", "success": True}
END = {"type": "session_end"}
AT_A_CHECKPOINT = [
    {
        "type": "session_start",
        "pipeline": "literature_review",
        "task": "Overview of tide gauges",
        "scope": {"items": 5, "themes": 1, "maturity": "established"},
    },
    {"type": "stage", "stage": "1", "status": "completed"},
]


def passes(*scores):
    return [
        {"type": "iteration", "iteration": n, "files_modified": [f"{n}.py"], "checklist_score": score}
        for n, score in enumerate(scores, 1)
    ]


def command(name, **fields):
    return {"type": "control", "command": name, **fields}


FALLING = passes(0.2, 0.5, 0.45, 0.3, 0.2, 0.1)
# Each session's phase at the upgrade, its events before that, and its events after.
STORIES = {
    "halted": ("halted", [*[FAILURE] * 6, command("halt", by="ada")], [FAILURE, command("continue")]),
    "held": (
        "held",
        [*AT_A_CHECKPOINT, {"type": "stage", "stage": "2", "status": "started"}],
        [command("approve", stage="1")],
    ),
    "waiting": ("awaiting_approval", AT_A_CHECKPOINT, [command("approve", stage="1")]),
    "calls": ("looping", [FAILURE] * 6, [*[FAILURE] * 4, END]),
    "critical": ("looping", [FAILURE] * 10, [command("skip")]),
    "passes": ("looping", FALLING[:4], [*FALLING[4:], END]),
    "released": ("working", [SUCCESS, command("halt"), command("continue")], [SUCCESS]),
    "healthy": ("working", [SUCCESS, FAILURE, FAILURE], [FAILURE] * 3),
    "ended": ("ended", [*[FAILURE] * 5, command("halt"), END], [SUCCESS]),
}
# These get no event after the upgrade, so their state stays as the first release wrote it.
IDLE = {f"idle-{name}": STORIES[name] for name in ("halted", "held", "waiting")}
CAP = 20

GUARD = """
import json, sys
from spiralwatch import Guard

guards = {}
for line in sys.stdin:
    session, route, works = json.loads(line)
    if (key := (session, *route)) not in guards:
        guards[key] = Guard(session, **route)
    guard = guards[key]
    if works:
        guard.record_action("read", "a.py", "import os", True)
    assert guard.flush(60)
    print(json.dumps(guard.verdict.should_stop), flush=True)
"""


def events_of(session, steps, first=1):
    return [
        {"session_id": session, "event_id": f"e{n}", "time": f"2026-03-02T09:{n:02}:00Z", **step}
        for n, step in enumerate(steps, first)
    ]


class OldGuards:
    """One process of the first release, with a guard for each session and route that it is asked about."""

    def __init__(self, old, namespace):
        program = ["env", f"SPIRALWATCH_NAMESPACE={namespace}", *old.python(GUARD)]
        self._process = subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def should_stop(self, session, route, *, works=False):
        print(json.dumps([session, route, works]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def close(self):
        self._process.kill()
        self._process.communicate()


class Embedded:
    """What is upgraded. Its server keeps one address, as it must for the guards that outlive it."""

    def __init__(self, stack, folder, old):
        self._stack, self._folder = stack, folder
        self.server = stack.enter_context(Server(folder, program=old.program))
        self.routes = [{"url": self.server.url}]

    def settle(self):
        pass

    def upgrade(self):
        self._replace_server()

    def restart(self, *flags):
        self._replace_server(*flags)

    def _replace_server(self, *flags):
        assert self.server.stop() == 0
        port, self.server = self.server.port, Server(self._folder, *flags)
        self.server.port = port
        self._stack.enter_context(self.server)


class OnKafka(Embedded):
    def __init__(self, stack, folder, old, broker, namespace):
        self._stack, self._folder = stack, folder
        self._place = (f"--broker={broker}", f"--namespace={namespace}")
        # It is not entered, which would create today's topics.
        self.deployment = stack.push(Deployment(broker, namespace, folder, partitions=2))
        self._worker = self.deployment.launch("--partitions=2", "--session-timeout=60", program=old.program)
        self.deployment.wait_ready()
        self.server = stack.enter_context(Server(folder, *self._place, program=old.program))
        self.routes = [{"url": self.server.url}, {"broker": broker}]

    def settle(self):
        self.deployment.wait_drained()
        alerts = self.deployment.topics.alerts
        count = len(self.deployment.read(alerts))
        wait_until(lambda: len(self.server.alerts()) == count, "the server to read the alerts")

    def upgrade(self):
        self.restart()
        wait_until(lambda: "status of every stored session" in self._worker.log, "the statuses")
        self._replace_server(*self._place)

    def restart(self, *flags):
        assert self._worker.stop() == 0
        self._worker = self.deployment.start("--session-timeout=60", *flags)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return FirstRelease(tmp_path_factory.mktemp("first-release"))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def write_state(site):
    """Returns what the first release said of each session."""
    server = site.server
    for name, (_, before, _) in (STORIES | IDLE).items():
        server.send(events_of(name, before))
    site.settle()
    wait_until(lambda: server.verdict("idle-held")["should_stop"] and server.answers("idle-halted"))
    assert "phase" not in server.status("halted")
    return {
        name: {
            "episodes": {alert["episode_id"] for alert in server.alerts(f"open=true&session_id={name}")},
            "should_stop": server.verdict(name)["should_stop"],
            "answers": server.answers(name),
            "alerts": server.alerts(f"session_id={name}"),
        }
        for name in STORIES | IDLE
    }


def check_all_is_kept(server, said):
    for name, (phase, _, _) in (STORIES | IDLE).items():
        status, was = server.status(name), said[name]
        assert (name, status["phase"]) == (name, phase)
        assert {episode["episode_id"] for episode in status["episodes"]} == was["episodes"]
        assert bool(was["episodes"]) == (phase in ("halted", "looping"))
        assert server.verdict(name)["should_stop"] == was["should_stop"]
        assert was["should_stop"] or phase not in ("halted", "held")
        answers = server.answers(name)
        assert bool(answers and answers[-1]["details"]["halted"]) == (phase == "halted")
        assert ids(server.alerts(f"session_id={name}")) == ids(was["alerts"])
    counts = server.request("/v1/sessions").json["counts"]
    assert counts == {"total": 9, "critical": 3, "warning": 4, "stopped": 4, "waiting": 4}


def ids(signals):
    return [signal["signal_id"] for signal in signals]


def check_guards_obey(site, guards):
    for route in site.routes:
        assert guards.should_stop("idle-halted", route)
        assert not guards.should_stop("released", route)
        assert not guards.should_stop("guarded", route, works=True)
    site.server.control("guarded", "halt")
    for route in site.routes:
        wait_until(lambda route=route: guards.should_stop("guarded", route), f"a halt by {route}")
    site.server.control("guarded", "continue")
    for route in site.routes:
        wait_until(lambda route=route: not guards.should_stop("guarded", route), f"a release by {route}")


def verdict_on(server, session, event_id):
    wait_until(lambda: server.verdict(session)["event_id"] == event_id, f"a verdict on {session}")
    return server.verdict(session)


def check_sessions_go_on(site):
    """As if today's core had seen every event."""
    for name, (_, before, after) in STORIES.items():
        site.server.send(events_of(name, after, len(before) + 1))
    site.settle()
    for name, (_, before, after) in STORIES.items():
        core = InMemorySessions(Engine())
        verdicts = [core.apply(parse_event(event)) for event in events_of(name, before + after)]
        alerts = [s for verdict in verdicts for s in verdict.signals if s.type in ALERT_TYPES]
        fields = ("signal_id", "episode_id", "type")
        assert [[alert[field] for field in fields] for alert in site.server.alerts(f"session_id={name}")] == [
            [getattr(alert, field) for field in fields] for alert in alerts
        ]
        last, verdict = verdicts[-1].for_agent(), verdict_on(site.server, name, f"e{len(verdicts)}")
        assert (verdict["should_stop"], verdict["level"]) == (last.should_stop, last.level)


def check_halts_outlive_the_idle_timeout(site):
    site.restart("--idle-timeout=0.1", f"--max-sessions={CAP}")
    # The idlest go first, so these are past the point at which they would have gone.
    for name in STORIES:
        wait_until(lambda name=name: site.server.status(name)["phase"] == "unknown", f"{name} to expire")
    site.settle()
    for name, (phase, _, _) in IDLE.items():
        assert site.server.status(name)["phase"] == phase
    assert not site.server.alerts(f"pattern={DROPPED_UNANSWERED}")


def test_the_embedded_server_takes_over_a_database(old, stack, tmp_path):
    guards = stack.enter_context(closing(OldGuards(old, "")))
    site = Embedded(stack, tmp_path, old)
    said = write_state(site)
    assert not guards.should_stop("guarded", *site.routes, works=True)

    site.upgrade()
    check_all_is_kept(site.server, said)
    for name in ("halted", "released"):
        assert site.server.answers(name) == said[name]["answers"] != []
    check_guards_obey(site, guards)
    check_sessions_go_on(site)
    check_halts_outlive_the_idle_timeout(site)


def test_a_worker_and_a_server_take_over_on_kafka(old, stack, broker, namespace, tmp_path):
    def told(session):
        about = (body for body in hook.accepted if body["alert"]["session_id"] == session)
        return [
            (body["status"], body["alert"]["patterns"][0]["pattern"] == DROPPED_UNANSWERED) for body in about
        ]

    paged, resolved, dropped = ("firing", False), ("resolved", False), ("firing", True)
    guards = stack.enter_context(closing(OldGuards(old, namespace)))
    site = OnKafka(stack, tmp_path, old, broker, namespace)
    hook = stack.enter_context(Webhook())
    notifier = NotifierProcess(
        tmp_path / "notify.log", site.deployment.settings, hook.flag, program=old.program
    )
    stack.callback(notifier.kill)
    said = write_state(site)
    for route in site.routes:
        assert not guards.should_stop("guarded", route, works=True)

    site.upgrade()
    check_all_is_kept(site.server, said)
    check_guards_obey(site, guards)
    assert wait_until(lambda: told("critical"), "a page for the old worker's alert") == [paged]
    check_sessions_go_on(site)
    check_halts_outlive_the_idle_timeout(site)
    assert wait_until(lambda: told("critical")[1:]) == [resolved]

    # Newer halts fill the worker, and push the old ones out.
    fillers = [event for n in range(CAP - 1) for event in events_of(f"filler-{n}", [command("halt")])]
    site.server.send([*fillers, *events_of("new", [command("halt"), *[FAILURE | {"tool": "make"}] * 10])])
    wait_until(lambda: all(dropped in told(name) for name in IDLE), "the drops to be sent")
    assert wait_until(lambda: told("new")) == [paged]
    site.server.send(events_of("new", [END], 12))
    assert wait_until(lambda: told("new")[1:]) == [resolved]
    assert notifier.stop() == 0
    assert "skipped" not in notifier.log
