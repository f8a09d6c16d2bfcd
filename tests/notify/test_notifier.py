"""The real command, between real Kafka and a real Alertmanager or a local webhook."""

import asyncio
import json
import re
import subprocess
import sys
import urllib.request

import pytest

from spiralwatch.kafka.alert_log import open_alert_log
from spiralwatch.model.codec import encode_signal
from tests.notify.stuck import critical, over
from tests.notify.test_routes import KEY
from tests.notify.test_signing import is_genuine
from tests.support.notifiers import NotifierProcess, Webhook
from tests.support.tools import free_port, require_tool, wait_until
from tests.support.workers import Deployment

HASTY = (
    "from spiralwatch.notify import receivers; receivers.RESEND_SECONDS = 0.2\n"
    "from spiralwatch.notify import dispatcher; dispatcher.GATHER_SECONDS = 0\n"
    "import runpy; runpy.run_module('spiralwatch', run_name='__main__')"
)

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Site(Deployment):
    def notifier(self, *flags, **options):
        log = self._folder / f"notify-{len(self.workers)}.log"
        self.workers.append(NotifierProcess(log, self.settings, *flags, **options))
        return self.workers[-1]

    def publish(self, *signals):
        records = [{"key": s.session_id.encode(), "value": encode_signal(s)} for s in signals]
        self.produce(self.topics.alerts, records)

    def committed(self, group=None):
        async def total():
            async with open_alert_log(self.settings, print) as log:
                commits = await log.committed(group or self.settings.notifier_group)
                return sum(commit.offset for commit in commits.values())

        return asyncio.run(total())

    def wait_committed(self, count, group=None):
        wait_until(lambda: self.committed(group) == count, f"{count} records to be committed", 40)


@pytest.fixture
def site(broker, namespace, tmp_path):
    with Site(broker, namespace, tmp_path) as site:
        yield site


@pytest.fixture
def hook():
    with Webhook() as server:
        yield server


@pytest.fixture
def alertmanager(tmp_path):
    address, config = f"127.0.0.1:{free_port()}", tmp_path / "alertmanager.yml"
    config.write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    flags = [f"--config.file={config}", f"--storage.path={tmp_path}", f"--web.listen-address={address}"]
    process = subprocess.Popen([require_tool("prometheus-alertmanager"), *flags, "--cluster.listen-address="])
    yield f"http://{address}"
    process.kill()
    process.wait()


def firing(alertmanager):
    try:
        with _http.open(f"{alertmanager}/api/v2/alerts", timeout=10) as response:
            return {found["labels"]["alertname"]: found for found in json.load(response)}
    except OSError:
        return None


def test_alertmanager_hears_of_a_spiral_and_a_storm_and_both_resolve_after_a_kill(site, alertmanager):
    flags = f"--alertmanager={alertmanager}", "--console-url=https://sw.example"
    crowd = [f"s{n}" for n in range(2000)]
    site.publish(critical('run/"7"', "disk full"), *map(critical, crowd))
    first = site.notifier(*flags)
    site.wait_committed(2001)
    before = firing(alertmanager)
    single, storm = before["SpiralwatchSessionSpiral"], before["SpiralwatchSpiralStorm"]
    assert single["labels"]["session_id"] == 'run/"7"'
    assert single["generatorURL"] == "https://sw.example/console/sessions/run%2F%227%22"
    assert storm["annotations"]["summary"] == (
        "Storm: 2,000 sessions of coder stuck on fetch: HTTP 503 from billing"
    )
    assert first.metric("spiralwatch_notify_delivered_total") == 2
    first.kill()

    site.publish(over('run/"7"'))
    site.notifier(*flags)
    site.wait_committed(2002)
    [resent] = firing(alertmanager).values()
    assert resent["fingerprint"] == storm["fingerprint"]
    assert resent["endsAt"] > storm["endsAt"]
    site.publish(*map(over, crowd))
    wait_until(lambda: firing(alertmanager) == {}, "the storm to resolve", 40)


def test_an_alertmanager_that_missed_a_resolution_hears_it_again(site, alertmanager):
    site.publish(critical("run-7"))
    site.notifier(f"--alertmanager={alertmanager}", program=[sys.executable, "-c", HASTY])
    [alert] = wait_until(lambda: firing(alertmanager), "the alert", 40).values()
    site.publish(over("run-7"))
    site.wait_committed(2)
    assert firing(alertmanager) == {}

    # This is what a replica would still hold if the resolution had gone to another.
    stale = json.dumps([{name: alert[name] for name in ("labels", "startsAt", "endsAt")}]).encode()
    request = urllib.request.Request(
        f"{alertmanager}/api/v2/alerts", stale, {"Content-Type": "application/json"}
    )
    _http.open(request, timeout=10).close()
    wait_until(lambda: firing(alertmanager) == {}, "the resolution to come again", 40)


def test_nothing_is_committed_before_delivery(site, hook):
    hook.status = 500
    site.produce(site.topics.alerts, [{"value": b"not a signal"}])
    site.publish(critical("old"), over("old"), critical("run-7"))
    secrets = hook.flag.replace("//", "//SECRET:SECRET@").replace("=", "=\ufeff") + "?key=SECRET\r"
    first = site.notifier(secrets)
    wait_until(lambda: first.metric("spiralwatch_notify_failures_total") >= 2, "a retry", 40)
    assert (first.get("/healthz")[0], first.get("/readyz")) == (200, (503, "cannot deliver: HTTP 500\n"))
    assert first.metric("spiralwatch_notify_pending") == 1
    first.kill()
    assert site.committed() == 0
    assert re.findall(r"again in (\S+) s", first.log)[:2] == ["0.5", "1"]
    assert "not a signal" in first.log
    assert "SECRET" not in first.log

    hook.status = 200
    second = site.notifier(hook.flag, "--header=X-Key: a: b")
    site.wait_committed(4)
    assert second.get("/readyz")[0] == 200
    assert second.stop() == 0
    assert hook.requests[-1][0]["X-Key"] == "a: b"

    site.publish(critical("run-7"), over("run-7"))
    site.notifier(hook.flag)
    site.wait_committed(6)
    told = [(body["alert"]["session_id"], body["status"], body["reason"]) for body in hook.accepted]
    assert told == [("run-7", "firing", None), ("run-7", "resolved", "recovered")]
    assert len({body["id"] for body in hook.accepted + hook.refused}) == 1


def test_a_dead_receiver_neither_silences_nor_repeats_another(site, hook, tmp_path):
    def told(server):
        return [(body["alert"]["session_id"], body["status"]) for body in server.accepted]

    def start():
        return site.notifier(f"--routes={tmp_path / 'routes.toml'}", program=[sys.executable, "-c", HASTY])

    live_group, dead_group = (f"{site.settings.group}.{name}.notify" for name in ("live", "dead"))
    with Webhook() as dead:
        dead.status = 503
        (tmp_path / "routes.toml").write_text(f"""
            default = "dead"
            receivers.dead = {{ webhook = "{dead.url}", headers.Authorization = "Bearer SECRET" }}
            receivers.live = {{ webhook = "{hook.url}", signing_secret = "{KEY}" }}
            routes = [{{ labels.team = "payments", receiver = ["live", "dead"] }}]
        """)
        site.publish(critical("both", labels={"team": "payments"}), critical("other"))
        first = start()
        site.wait_committed(2, live_group)
        wait_until(
            lambda: first.metric("spiralwatch_notify_receiver_pending", receiver="dead") == 2, "a retry"
        )
        assert first.get("/readyz") == (503, "dead: cannot deliver: HTTP 503\n")
        assert first.metric("spiralwatch_notify_receiver_failures_total", receiver="live") == 0
        first.kill()
        assert site.committed(dead_group) == 0
        assert "SECRET" not in first.log

        dead.status = 200
        second = start()
        site.wait_committed(2, dead_group)
        site.publish(over("both"))  # which has lost its label
        for group in (live_group, dead_group):
            site.wait_committed(3, group)
        assert second.stop() == 0
    assert told(hook) == [("both", "firing"), ("both", "resolved")]
    assert sorted(told(dead)) == [*told(hook), ("other", "firing")]
    assert all(is_genuine(KEY, *request) and "Authorization" not in request[0] for request in hook.requests)
    assert {headers["Authorization"] for headers, _ in dead.requests} == {"Bearer SECRET"}
