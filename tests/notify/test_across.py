"""Groups, silences, and spirals that expire, from the real core's signals."""

import json
import shlex
from datetime import timedelta

import pytest

from spiralwatch.core import InMemoryFleet
from spiralwatch.model.codec import parse_event
from spiralwatch.model.signals import Alert
from spiralwatch.notify.dispatcher import LAPSE_SECONDS
from spiralwatch.notify.metrics import DeliveryMetrics
from spiralwatch.notify.payloads import for_alertmanager, for_slack, for_webhook
from tests.notify.stuck import critical, notice_of, over
from tests.notify.test_dispatcher import Desk
from tests.notify.test_drops import GOOD_NEWS, dropped, posts
from tests.server.events import failing
from tests.support.sample_signals import cleared
from tests.support.scenarios import ACROSS

RING = "spiralwatch:group:import-channel"
TIME = "2026-03-02T09:00:00Z"


class Fleet(Desk):
    def __init__(self):
        super().__init__()
        self.core = InMemoryFleet()

    def send(self, events):
        for event in events:
            self.hear(*self.core.apply(parse_event({"time": TIME} | event)))

    def play(self, case):
        for event in ACROSS.events(f"across-loops/{case}"):
            self.hear(*self.core.apply(event))

    def wait_an_hour(self):
        start = parse_event({"type": "session_end", "session_id": "s", "time": TIME}).time
        self.hear(*self.core.advance(start + timedelta(minutes=61)))

    def expire(self, name):
        self.hear(*self.core.engine.expire(self.core.store.take(name)))


def start(name, **fields):
    return {"type": "session_start", "session_id": name, "task": name, **fields}


@pytest.fixture
def fleet():
    return Fleet()


@pytest.fixture(scope="module")
def ring_alert():
    fleet = Fleet()
    fleet.play("nine-agents-ring")
    return fleet.deliver()[0].spirals[0].alert


def test_a_ring_is_one_page_that_addresses_the_group(ring_alert):
    notice = notice_of(ring_alert)
    body = for_webhook(notice, "https://sw.example")
    assert body["kind"] == "group"
    assert body["summary"].startswith("Critical: group import-channel ")
    assert body["console_url"] == "https://sw.example/console/sessions/spiralwatch%3Agroup%3Aimport-channel"
    assert [member.session_id in body["description"] for member in ring_alert.group.members] == [True] * 9
    assert f"Wasted in all when first alerted: {ring_alert.wasted.steps} steps" in body["description"]
    assert body["description"].endswith(f"spiralwatch control {RING} halt")
    labels = for_alertmanager(notice, None, 0)["labels"]
    assert (labels["alertname"], labels["group"]) == ("SpiralwatchGroupSpiral", RING)
    assert "session_id" not in labels


@pytest.mark.parametrize(
    ("name", "has_command"), [("a b; $(c) 'd'", True), ("a\nb", False), ("'" * 400, False)]
)
def test_a_groups_page_fits_slack_and_its_command_is_exact_or_absent(ring_alert, name, has_command):
    address = f"spiralwatch:group:{name}"
    members = [ring_alert.group.members[0].model_copy(update={"session_id": "m" * 512})] * 50
    group = ring_alert.group.model_copy(update={"address": address, "members": members})
    notice = notice_of(ring_alert.model_copy(update={"group": group, "message": "x" * 5000}))
    text = for_slack(notice, None)["blocks"][1]["text"]["text"]
    assert len(text) <= 3000
    command = shlex.split(text.partition("spiralwatch control ")[2])
    assert command == ([address, "halt"] if has_command else [])


@pytest.mark.parametrize("restart", [False, True])
def test_a_group_outlives_the_drop_of_the_member_that_opened_its_episode(fleet, ring_alert, restart):
    fleet.play("nine-agents-ring")
    assert fleet.occasions() == ["opened"]
    fleet.hear(dropped(ring_alert.session_id)[0])
    assert fleet.occasions() == ["opened"]
    if restart:
        fleet.restart()
    fleet.send([{"type": "control", "session_id": RING, "command": "continue"}])
    [body] = posts(fleet.deliver())
    assert (body["kind"], body["status"]) == ("group", "resolved")


def test_the_drop_of_a_halted_group_ends_its_spiral_with_no_good_news(fleet):
    fleet.play("nine-agents-ring")
    fleet.send([{"type": "control", "session_id": RING, "command": "halt"}])
    fleet.deliver()
    fleet.expire(RING)
    [body] = posts(fleet.deliver())
    assert body["summary"].startswith("Dropped: group import-channel ")
    assert "spiralwatch control" not in body["description"]


def test_many_silences_are_one_storm_whatever_they_did_last(fleet):
    for word in "abcdefgh":
        call = {"tool": word, "result": f"no {word}", "agent": word}
        fleet.send([start(word), *failing(word, **call)])
    fleet.wait_an_hour()
    [notice] = fleet.deliver()
    body = for_webhook(notice, "https://sw.example")
    assert body["summary"] == "Storm: 8 sessions have gone silent"
    assert body["console_url"] == "https://sw.example/?pattern=SILENT"


def test_the_end_of_a_silence_says_nothing_of_a_loop_that_is_open(fleet):
    fleet.send([start("s", agent="coder"), *failing("s", 12)])
    fleet.deliver()
    fleet.wait_an_hour()
    [notice] = fleet.deliver()
    assert for_webhook(notice, None)["summary"] == "Critical: session s of coder has gone silent"
    assert for_alertmanager(notice, None, 0)["labels"]["agent"] == "coder"
    fleet.send(failing("s", first=13))
    assert [body["summary"] for body in posts(fleet.deliver())] == ["Silence over: session s of coder"]


def assert_no_good_news(notices, now):
    assert notices
    assert [(body["status"], body["summary"][:9]) for body in posts(notices)] == [
        ("firing", "Expired: ")
    ] * len(notices)
    endings = [for_alertmanager(notice, None, now) for notice in notices]
    assert {ending["annotations"]["outcome"] for ending in endings} == {"expired"}
    assert not GOOD_NEWS.search(json.dumps([posts(notices), posts(notices, for_slack), endings]))
    metrics = DeliveryMetrics()
    for notice in notices:
        metrics.count_delivery(notice)
    [samples] = [family.samples for family in metrics.registry.collect() if "notify_delivered" in family.name]
    assert {one.labels["status"] for one in samples if one.value and one.name.endswith("total")} == {
        "expired"
    }


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("sessions", [1, 9])
def test_a_session_that_looped_and_went_quiet_is_never_called_resolved(fleet, sessions, restart):
    names = [f"s{n}" for n in range(sessions)]
    for name in names:
        fleet.send([start(name), *failing(name, 12)])
    fleet.wait_an_hour()
    assert fleet.occasions() == ["opened", "opened"]  # the loop and the silence
    if restart:
        fleet.restart()
    for name in names:
        fleet.expire(name)
    assert_no_good_news(fleet.deliver(), fleet.now)
    assert (fleet.deliver(LAPSE_SECONDS), fleet.dispatcher.open_spirals) == ([], 0)


def test_nor_is_a_group_that_expires(fleet):
    fleet.play("spawn-storm")
    fleet.deliver()
    fleet.expire(next(signal for signal, _ in fleet.log if isinstance(signal, Alert)).group.address)
    assert_no_good_news(fleet.deliver(), fleet.now)


@pytest.mark.parametrize("restart", [False, True])
def test_nor_is_a_storm_of_which_only_the_last_sessions_recovered(restart):
    desk, names = Desk(), [f"s{n}" for n in range(9)]
    desk.hear(*map(critical, names))
    desk.deliver()
    desk.hear(cleared(session_id="s0", reason="expired"))
    desk.deliver()
    if restart:
        desk.restart()
    desk.hear(*map(over, names[1:]))
    assert_no_good_news(desk.deliver(), desk.now)

    desk.hear(*map(critical, names))
    desk.deliver()
    desk.restart()
    desk.hear(*map(over, names))
    assert desk.occasions() == ["cleared"]
