"""The routes file, and what each receiver's dispatcher makes of it."""

import re
from pathlib import Path

import pytest

from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.signals import PatternMatch
from spiralwatch.notify.dispatcher import Dispatcher
from spiralwatch.notify.payloads import for_alertmanager, for_slack
from spiralwatch.notify.routes import Route, Routes
from spiralwatch.notify.routes_file import MAX_RECEIVERS, RoutesError, load_routes
from tests.notify.stuck import critical, over
from tests.notify.test_dispatcher import Desk
from tests.notify.test_drops import dropped, posts
from tests.support.run import Run
from tests.support.sample_signals import cleared

PAGE = (Path(__file__).parents[2] / "docs" / "on-call.md").read_text()
KEY = "whsec_" + "c2VjcmV0" * 4
ONE = 'default = "a"\n[receivers.a]\nwebhook = "http://127.0.0.1/SECRET"\n'
PAYMENTS, SEARCH = {"team": "payments"}, {"team": "search"}
BUDGET = PatternMatch(pattern="BUDGET", severity="critical", summary="", evidence={})


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "routes.toml").write_text(text)
        return load_routes(tmp_path / "routes.toml", KafkaSettings(broker="127.0.0.1:1"), **options)

    return load


@pytest.fixture
def example(tmp_path, monkeypatch):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "payments-slack").write_text("\ufeffhttp://127.0.0.1/slack\r\n")
    (tmp_path / "secrets" / "tickets-signing").write_text(KEY + "\n")
    monkeypatch.setenv("TICKETS_TOKEN", "SECRET")
    return re.search(r"```toml routes.toml\n(.*?)```", PAGE, re.S)[1]


def test_the_example_gives_each_receiver_its_secrets_and_its_own_group(load, example):
    _, found = load(example)
    assert found["payments"].receiver.url == "http://127.0.0.1/slack"
    assert found["tickets"].receiver.credentials.headers == {"Authorization": "Bearer SECRET"}
    assert found["tickets"].receiver.credentials.signing_keys == (b"secret" * 4,)
    assert [one.kafka.notifier_group for one in found.values()] == [f"spiralwatch.{n}.notify" for n in found]
    assert "SECRET" not in repr(found)
    assert load(ONE + 'group = "spiralwatch"')[1]["a"].kafka.notifier_group == "spiralwatch.notify"


@pytest.mark.parametrize(
    ("changes", "receivers"),
    [
        ({}, {"platform"}),
        ({"agent": None, "labels": SEARCH}, {"platform"}),
        ({"labels": PAYMENTS}, {"payments"}),
        ({"labels": PAYMENTS, "type": "spiral_warning"}, {"payments"}),
        ({"type": "spiral_warning"}, set()),
        ({"agent": "review-bot"}, {"platform", "tickets"}),
        ({"agent": "review-bot", "labels": PAYMENTS}, {"payments"}),
        ({"patterns": [BUDGET]}, {"tickets"}),
        ({"patterns": [BUDGET], "labels": PAYMENTS}, {"tickets", "payments"}),
        ({"patterns": [BUDGET], "labels": {"env": "dev"}}, set()),
        ({"labels": PAYMENTS | {"env": "dev"}, "type": "spiral_warning"}, set()),
    ],
)
def test_the_example_routes(load, example, changes, receivers):
    assert load(example)[0].receivers_of(critical("s", **changes)) == receivers


def test_the_warnings_flag_covers_what_names_no_severity(load):
    assert load(ONE, warnings=True)[0].receivers_of(critical("s", type="spiral_warning")) == {"a"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", 'default = "NAME"'),
        ("default = [", "not valid TOML"),
        (ONE.replace('"a"', '"aa"'), "default: there is no receiver aa; did you mean a?"),
        (ONE.replace("receivers", "receiver"), "unknown key receiver; did you mean receivers?"),
        (ONE.replace("[receivers.a]", "[[receivers]]"), "under [receivers.NAME]"),
        (ONE.replace(".a]", '."a b"]'), "a receiver's name has"),
        (ONE.replace("http:", "ftp:"), "receivers.a: the webhook receiver needs a URL"),
        (ONE + 'default = "a"', "default belongs at the top"),
        (ONE + 'slack = "http://127.0.0.1/SECRET"', "receivers.a: give one of"),
        (ONE + 'headers = "SECRET"', "receivers.a: headers: input should be a valid dictionary"),
        (ONE + 'headers.A = "SECRET\\r\\nB: c"', "cannot hold a line break"),
        (ONE + 'headers."A SECRET" = "b"', "name is one word"),
        (ONE + 'headers.Content-Length = "1"', "sets Content-Length itself"),
        (ONE + 'headers = { A = "SECRET", a = "SECRET" }', "given twice"),
        (ONE.replace("//", "//a:SECRET@") + 'headers.authorization = "SECRET"', "not both"),
        (ONE + 'headers.A = { env = "NO_SUCH" }', "headers.A: the variable NO_SUCH is not set"),
        (ONE + 'headers.A = { env = "xoxb-SECRET" }', "is not set"),
        (ONE + 'signing_secret = { file = "SECRET" }', "signing_secret: cannot read the file"),
        (ONE + 'signing_secret = { value = "SECRET" }', 'give text, { file = "PATH" }'),
        (ONE + 'signing_secret = "whsec_SECRET"', "24 to 64 random bytes"),
        (ONE + 'signing_secret = ""', "24 to 64 random bytes"),
        (ONE.replace("webhook", "alertmanager") + f'signing_secret = "{KEY}"', "checks no signature"),
        (ONE + 'group = "a b"', "receivers.a: "),
        (ONE + '[receivers.b]\nslack = "http://b"\ngroup = "spiralwatch.a"', "2 receivers have the group"),
        (ONE + "".join(f"[receivers.r{n}]\n" for n in range(MAX_RECEIVERS)), "at most 32"),
        (ONE + '[routes]\nreceiver = "a"', "under [[routes]]"),
        (ONE + '[[routes]]\nagent = "x"', "route 1: receiver is missing"),
        (ONE + '[[routes]]\nreceiver = "a"\n[[routes]]\nreceiver = "z"', "route 2: there is no receiver z"),
        (ONE + '[[routes]]\nreceiver = "a"\nagents = "x"', "unknown key agents; did you mean agent?"),
        (ONE + '[[routes]]\nreceiver = "a"\nagent = []', "agent: an empty list would match nothing"),
        (ONE + '[[routes]]\nreceiver = "a"\nseverity = "page"', "'warning' or 'critical', not 'page'"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_is_named_and_no_secret_is(load, text, words):
    with pytest.raises(RoutesError) as refusal:
        load(text)
    assert words in str(refusal.value).partition("routes.toml: ")[2]
    assert "SECRET" not in str(refusal.value)


def share(**match):
    return Routes((Route(receiver="ours", **match),), ()).share_of("ours")


class TeamDesk(Desk):
    def __init__(self, **match):
        self.share = share(**match)
        super().__init__(share=self.share)

    def restart(self, **new_match):
        self.share = share(**new_match) if new_match else self.share
        mark, self.dispatcher = self.bookmark(), Dispatcher(share=self.share)
        self.dispatcher.resume(0, len(self.log), mark)
        for offset, (signal, published) in list(enumerate(self.log))[mark.replay_from :]:
            self.dispatcher.recall(signal, 0, offset, published, self.now, mark)


RESTARTS = {"none": [], "one": [{}], "two, on new routes": [{"agent": "nobody"}, {}]}


@pytest.mark.parametrize("restarts", RESTARTS.values(), ids=RESTARTS)
@pytest.mark.parametrize("sessions", [1, 9])
def test_the_resolution_goes_where_the_page_went(sessions, restarts):
    paged, other = TeamDesk(labels=PAYMENTS), TeamDesk(labels=SEARCH)
    names = [f"s{n}" for n in range(sessions)]
    told = {}
    for desk in (paged, other):
        desk.hear(*(critical(name, labels=PAYMENTS) for name in names))
        first = desk.deliver()
        for new_match in restarts:
            desk.restart(**new_match)
        desk.hear(*(cleared(session_id=name, labels=SEARCH) for name in names))
        told[desk] = [body["status"] for body in posts(first + desk.deliver())]
    assert told == {paged: ["firing", "resolved"], other: []}


def test_a_storm_holds_only_its_receivers_sessions_after_a_restart_too():
    desk = TeamDesk(labels=PAYMENTS)
    desk.hear(*(critical(f"s{n}", labels=PAYMENTS if n % 2 else SEARCH) for n in range(12)))
    assert [body["session_count"] for body in posts(desk.deliver())] == [6]
    desk.restart()
    desk.hear(*(over(f"s{n}") for n in range(1, 12, 2)))
    assert desk.occasions() == ["cleared"]


def test_new_routes_resolve_nothing_that_was_never_sent():
    desk = TeamDesk(labels=PAYMENTS)
    desk.hear(critical("ours", labels=PAYMENTS), critical("theirs", labels=SEARCH))
    desk.deliver()
    desk.restart(agent="*")
    desk.hear(over("theirs"))
    assert posts(desk.deliver()) == []


def test_an_episode_that_moved_here_keeps_its_own_message_beside_a_storm():
    desk = TeamDesk(labels=PAYMENTS)
    desk.hear(*(critical(f"s{n}", labels=PAYMENTS) for n in range(5)), critical("moved", labels=SEARCH))
    desk.hear(critical("moved", "disk full", labels=PAYMENTS))
    desk.deliver()
    desk.restart(agent="*")
    desk.hear(over("moved"))
    assert [(body["kind"], body["status"]) for body in posts(desk.deliver())] == [("session", "resolved")]


def test_whoever_was_paged_hears_of_the_drop():
    desk = TeamDesk(pattern="CYCLE")
    desk.hear(critical("s"))
    desk.deliver()
    desk.hear(*dropped("s"), *dropped("never paged"))
    assert [body["summary"][:19] for body in posts(desk.deliver())] == ["Dropped: session s "]


def test_a_false_alarm_resolves_the_page_and_says_so():
    run, desk = Run(), Desk()
    run.fail(12)
    desk.hear(*run.signals)
    desk.deliver()
    desk.restart()
    run.control("false_alarm")
    desk.hear(*run.of_type("spiral_cleared"))
    [notice] = desk.deliver()
    [body] = posts([notice])
    assert (body["status"], body["reason"], body["false_alarm"]) == ("resolved", "operator", True)
    assert for_slack(notice, None)["text"].startswith("False alarm: session ")
    assert for_alertmanager(notice, None, 0)["endsAt"].startswith("1970-01-01T00:00:00")


def test_one_false_alarm_does_not_make_a_storm_false():
    desk = Desk()
    desk.hear(*(critical(f"s{n}") for n in range(5)))
    desk.deliver()
    desk.hear(*(cleared(session_id=f"s{n}", reason="operator", false_alarm=n == 4) for n in range(5)))
    assert desk.occasions() == ["cleared"]
