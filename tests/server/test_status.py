"""Where a session stands, as the server tells it on both back ends."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from spiralwatch.model.api import session_path
from tests.cli.running import spiralwatch
from tests.server.events import (
    ballast,
    ending,
    failing,
    healthy,
    reaching_a_checkpoint,
    skipping_a_checkpoint,
)
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment

BACK_ENDS = ["embedded", pytest.param("kafka", marks=pytest.mark.broker)]
on_kafka = pytest.mark.parametrize("site", BACK_ENDS[1:], indirect=True)


class Site:
    """A server, and on Kafka its worker."""

    def __init__(self, server, deployment=None, place=()):
        self.server, self.deployment, self.place = server, deployment, place

    def send(self, events):
        """The last session's status, once it covers the events."""
        last = events[-1]
        verdict = self.server.send(events)
        if self.deployment and not (verdict["event_id"] and verdict["event_id"] == last.get("event_id")):
            # There is one partition, so what is published after a checkpoint is read after it.
            self.deployment.wait_drained()
            mark = self.server.control(name := uuid.uuid4().hex, "continue", force=True)["event_id"]
            wait_until(lambda: mark or self.server.verdict(name)["event_id"], "the server to catch up")
        return self.server.status(last["session_id"])

    def answer(self, name, command):
        return self.send(
            [{"type": "control", "session_id": name, "command": command, "event_id": uuid.uuid4().hex}]
        )

    def listed(self, server=None):
        return {row["session_id"] for row in (server or self.server).request("/v1/sessions").json["sessions"]}


@contextmanager
def open_site(request, folder, *flags):
    if request.param == "embedded":
        with Server(folder, *flags) as server:
            yield Site(server)
        return
    broker, namespace = request.getfixturevalue("broker"), f"test-{uuid.uuid4().hex[:12]}"
    place = (f"--broker={broker}", f"--namespace={namespace}")
    with ExitStack() as stack:
        deployment = stack.enter_context(Deployment(broker, namespace, folder, partitions=1))
        deployment.launch(*flags)
        server = stack.enter_context(Server(folder, *place, *flags))
        deployment.wait_ready()
        yield Site(server, deployment, place)


@pytest.fixture(scope="module", params=BACK_ENDS)
def site(request, tmp_path_factory):
    with open_site(request, tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module", params=BACK_ENDS)
def hasty_site(request, tmp_path_factory):
    with open_site(
        request, tmp_path_factory.mktemp("hasty"), "--idle-timeout=0.5", "--max-sessions=4"
    ) as site:
        yield site


def test_a_limit_of_planning_is_about_its_own_event(site, name):
    revisions = [{"type": "planning", "session_id": name, "activity": "revision", "section": "tasks"}] * 5
    site.send([event | {"event_id": f"r{number}"} for number, event in enumerate(revisions)])
    assert site.server.verdict(name)["action"] == "force_complete"
    site.server.send(healthy(name, 10))
    wait_until(lambda: site.server.verdict(name)["action"] == "continue", "the verdict to pass")


def test_a_skipped_checkpoint_waits_on_approval(site, name):
    site.server.send(skipping_a_checkpoint(name))
    status = wait_until(lambda: (found := site.server.status(name))["held"] and found, "the hold")
    assert status["waiting"] == ["1"]
    assert status["phase"] == "held"


def test_a_second_run_with_no_ids_or_times_can_be_halted_too(site, name):
    halts = []
    for run in (1, 2):
        site.server.send(failing(name, 6, event_id=None))
        site.server.control(name, "halt")
        wait_until(lambda: site.server.verdict(name)["halted"], f"the halt of run {run}")
        halts += site.server.answers(name)
        site.send(ending(name, event_id=f"end{run}"))
    assert len({halt["signal_id"] for halt in halts}) == 2
    assert site.server.status(name)["run"] == 2


def test_waste_is_up_to_date_between_alerts(site, name):
    site.server.send(failing(name, 39, cost_usd=2))
    wait_until(lambda: site.server.status(name)["wasted"]["cost_usd"] == 78, "all the waste")
    assert site.server.alerts(f"session_id={name}")[-1]["wasted"]["cost_usd"] < 78


def test_what_two_episodes_both_wasted_counts_once(site, name):
    events = []
    for lap in range(5):
        events += failing(name, 4, first=4 * lap + 1, cost_usd=1)
        done = {"iteration": lap, "checklist_score": 1, "files_modified": ["a.py"], "event_id": f"i{lap}"}
        events.append({"type": "iteration", "session_id": name, **done})
    status = site.send(events)
    assert len(status["open_alerts"]) == 2
    assert status["wasted"]["cost_usd"] == 20
    assert [episode["wasted"]["cost_usd"] for episode in status["episodes"]] == [20, 16]


def test_a_halt_needs_a_running_session(site, name):
    working, ended, unknown = (f"{name}-{phase}" for phase in ("working", "ended", "unknown"))
    site.send(healthy(working) + healthy(ended, cost_usd=3) + ending(ended, event_id="end"))
    for session, code in ((ended, 409), (unknown, 404)):
        path = f"{session_path(session)}/control"
        reply = site.server.request(path, {"command": "halt"})
        assert not site.server.verdict(session)["halted"]
        if reply.status != code:  # the worker was slow
            assert (reply.status, reply.json["applied"]) == (200, False)
            wait_until(
                lambda path=path: site.server.request(path, {"command": "halt"}).status > 200, "a refusal"
            )
        assert not site.server.control(session, "continue")["applied"]
    assert not {ended, unknown} & site.listed()
    assert [site.server.status(one)["phase"] for one in (working, ended, unknown)] == [
        "working",
        "ended",
        "unknown",
    ]
    assert site.server.status(ended)["spent"]["cost_usd"] == 3
    site.server.control(unknown, "halt", force=True)
    assert site.send(healthy(unknown))["steps_after_halt"] == 1


@pytest.mark.parametrize("shape", ["long", "across an end"])
def test_a_retried_batch_counts_once(site, name, shape):
    batch = failing(name, 257) if shape == "long" else failing(name, 6) + ending(name, event_id="end")
    batch += [] if shape == "long" else failing(name, 3, first=7)
    site.server.send(batch)
    site.server.send(batch)
    status = site.send(healthy(name, first=1000))
    site.answer(name, "skip")
    steps = [alert["step"] for alert in site.server.alerts(f"session_id={name}") if "step" in alert]
    assert max(steps) <= 257
    assert steps == sorted(set(steps))
    assert (status["run"], status["events"]) == ((1, 258) if shape == "long" else (2, 4))


def test_a_looping_session_stays_listed_when_its_alerts_are_pruned(site, name, tmp_path):
    with Server(tmp_path, *site.place, "--keep-signals=0.1") as server:
        server.send(failing(name, 5))
        wait_until(lambda: server.verdict(name)["event_id"] == "e5", "the alert")
        wait_until(lambda: not server.status(name)["history"], "the alert to be pruned")
        assert name in site.listed(server)
        assert server.status(name)["patterns"] == ["REPEATED_ACTION"]


@on_kafka
def test_a_new_server_agrees_on_who_is_stopped_however_long_the_topics(site, name, tmp_path):
    reused, ended, released = (f"{name}-{story}" for story in ("reused", "ended", "released"))
    site.send(ballast(name) + ending(name, event_id="end"))
    site.send(failing(reused, 5) + ending(reused, event_id="end") + failing(reused, first=6))
    site.answer(reused, "halt")
    site.send(healthy(ended))
    site.answer(ended, "halt")
    site.send(ending(ended, event_id="end") + skipping_a_checkpoint(released))
    site.answer(released, "approve")
    with Server(tmp_path, *site.place, "--max-sessions=1") as fresh:
        assert [fresh.verdict(one)["should_stop"] for one in (reused, ended, released)] == [
            True,
            False,
            False,
        ]
        assert site.listed(fresh) == site.listed()
        assert fresh.stop() == 0


@on_kafka
def test_a_woken_workers_late_writes_change_nothing(site, name):
    deployment, topics = site.deployment, site.deployment.topics
    site.send(failing(name, 12, event_id=None))
    stale = {topic: deployment.read(topic) for topic in topics.all() if topic.endswith(("alerts", "status"))}
    site.send(healthy(name, 8, first=13))
    alerts = wait_until(lambda: (found := site.server.alerts(f"session_id={name}"))[2:] and found, "the end")
    for topic, records in stale.items():
        late = [record for record in records if record.key == name.encode()]
        deployment.produce(
            topic, [{"key": r.key, "value": r.value, "headers": list(r.headers)} for r in late]
        )
    site.send(failing(f"{name}-later", 5))
    wait_until(lambda: site.server.alerts(f"session_id={name}-later"), "the late writes to be read")
    assert name not in site.listed()
    assert site.server.alerts(f"session_id={name}") == alerts


@on_kafka
def test_control_says_what_became_of_its_command(site, name):
    def control(*arguments):
        result = spiralwatch("control", *arguments, *site.place)
        return result.returncode, result.stdout + result.stderr

    site.send(failing(name, 5, agent=name))
    code, said = control(f"{name}-typo", "halt")
    assert (code, "is unknown" in said, "Sent" in said) == (3, True, False)
    code, said = control(name, "approve")
    assert (code, "has no pipeline" in said) == (3, True)
    code, said = control(f"--agent={name}", "false-alarm")
    assert (code, f"mute add --agent {name} --pattern REPEATED_ACTION --tool" in said) == (0, True)
    site.send(failing(name, 5, agent=name, event_id=None))
    code, said = control(f"--agent={name}", "halt")
    assert (code, "Applied; now halted" in said) == (0, True)


@on_kafka
def test_another_groups_expiries_are_not_ours(site, name):
    deployment = site.deployment
    site.send(failing(name, 5))
    own = [f"--{topic}-topic={name}.{topic}" for topic in ("alerts", "advice", "dead-letters", "state")]
    other = deployment.launch(f"--group={name}", "--idle-timeout=0.1", "--intake-topics=,", *own)

    def expiries():
        records = deployment.read(deployment.topics.events)
        return [record for record in records if record.key == name.encode() and b'"expire"' in record.value]

    wait_until(expiries, "the other group to expire the session")
    other.kill()
    site.answer(name, "halt")
    assert not site.server.alerts(f"session_id={name}&type=spiral_cleared")
    assert site.server.status(name)["events"] == 6


@on_kafka
def test_a_status_topic_that_was_deleted_is_filled_again(site, name):
    site.send(healthy(name))
    site.answer(name, "halt")
    deployment, worker = site.deployment, site.deployment.workers[0]
    deployment.delete(deployment.topics.status)

    def is_filled():
        if worker.process.poll() is not None and not deployment.running:  # it saw the topic missing
            deployment.launch()
        records = deployment.read(deployment.topics.status)
        return any(record.key == name.encode() for record in records)

    wait_until(lambda: "replaced" in site.server.log, "the server to notice")
    wait_until(lambda: site.server.request("/readyz").status == 200, "the server to have a new topic")
    wait_until(is_filled, "the halt to be published again")
    wait_until(lambda: site.server.request(f"{session_path(name)}/verdict").json.get("halted"), "the halt")


def test_whoever_waits_on_an_operator_outlives_the_idle_timeout(hasty_site):
    server = hasty_site.server
    halt = {"type": "control", "session_id": "halted", "command": "halt"}
    server.send(
        [*failing("halted", 5), halt, *skipping_a_checkpoint("held"), *reaching_a_checkpoint("waiting")]
    )
    for run in (1, 2):
        server.send(failing("idle", 5, event_id=None))
        wait_until(lambda run=run: len(server.alerts("session_id=idle")) == 2 * run, "its expiry")
    wait_until(lambda: hasty_site.listed() == {"halted", "held", "waiting"}, "three to be left")
    assert [server.verdict(one)["should_stop"] for one in ("halted", "held")] == [True, True]
    assert server.status("waiting")["waiting"] == ["1"]

    # Over the cap, the idlest of them has to go.
    server.send([*reaching_a_checkpoint("fourth"), *reaching_a_checkpoint("fifth")])
    wait_until(lambda: server.alerts("session_id=halted&type=spiral_cleared"), "the halt to be dropped")
    dropped, cleared = server.alerts("session_id=halted")[-2:]
    assert (dropped["type"], dropped["patterns"][0]["pattern"]) == ("spiral_critical", "DROPPED_UNANSWERED")
    assert "unresolved" in cleared["message"]
    wait_until(lambda: hasty_site.listed() == {"held", "waiting", "fourth", "fifth"}, "the others to stay")


def test_the_totals_count_every_episode_and_the_worst_comes_first(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("[profiles.default]\nmax_cost_usd = 0.5\n")
    with Server(tmp_path, f"--policy={policy}") as server:
        server.send(failing("critical", 12))
        server.request("/v1/events", [failing(f"s{number}", cost_usd=1)[0] for number in range(10_000)])
        overview = server.request("/v1/sessions").json
    assert overview["counts"] == {
        "total": 10_001,
        "critical": 1,
        "warning": 10_000,
        "stopped": 0,
        "waiting": 0,
    }
    assert overview["sessions"][0]["session_id"] == "critical"
    assert overview["wasted"]["cost_usd"] == 10_000


def test_a_waiting_supervisor_hears_of_a_stop(site, name):
    path = f"{session_path(name)}/report?enforce=true&wait="
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(site.server.request, f"{path}60")
        assert site.server.request(f"{path}0.05").json["stop"] is None
        site.server.send(failing(name, 20))
        assert waiting.result(45).json["stop"]["action"] == "force_complete"
