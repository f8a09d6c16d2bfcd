"""What is particular to a server in front of Kafka. test_status.py has what it shares with the rest."""

import shutil

from spiralwatch.kafka.wire import HEARTBEAT_KEY
from spiralwatch.model.status import Heartbeat
from tests.cli.running import spiralwatch
from tests.server.events import failing
from tests.support.kafka import new_cluster_id
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment


def trouble(server):
    return server.request("/v1/sessions").json.get("trouble") or ""


def test_a_broker_that_goes_away_and_is_then_replaced(own_broker, namespace, tmp_path):
    own_broker.start()
    flags = (f"--broker={own_broker.address}", f"--namespace={namespace}", "--partitions=1")
    with Deployment(own_broker.address, namespace, tmp_path, partitions=1) as site:
        worker = site.launch()
        with Server(tmp_path, *flags) as server:
            server.send(failing("s", 5))
            wait_until(lambda: server.request("/v1/sessions").json["sessions"], "the session to be listed")
            worker.kill()
            own_broker.kill()
            reply = server.request("/v1/events", failing("s", first=6))
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
            wait_until(lambda: server.request("/readyz").status == 503, "the server to notice")
            assert trouble(server) == "cannot reach Kafka"

            own_broker.start()
            wait_until(lambda: server.request("/v1/events", failing("s", first=6)).status == 200, "recovery")
            assert server.verdict("s")["warning"]

            own_broker.kill()
            shutil.rmtree(own_broker.folder / "data")
            own_broker.cluster_id = new_cluster_id()
            own_broker.start()
            wait_until(lambda: not server.request("/v1/sessions").json["sessions"], "the old session to go")
            wait_until(lambda: server.request("/v1/events", failing("t")).status == 200, "the new topics")
            assert (server.status("s")["phase"], server.alerts()) == ("unknown", [])


def test_it_says_when_no_worker_runs_and_when_they_lag(broker, namespace, tmp_path):
    place = (f"--broker={broker}", f"--namespace={namespace}")

    def beat(partition, delay_seconds):
        value = Heartbeat(delay_seconds=delay_seconds, complete_from=0).model_dump_json().encode()
        site.produce(site.topics.status, [{"key": HEARTBEAT_KEY, "value": value, "partition": partition}])

    with Deployment(broker, namespace, tmp_path, partitions=2) as site, Server(tmp_path, *place) as server:
        assert "no worker is running" in trouble(server)
        sent = spiralwatch("control", "s", "halt", "--wait=0.2", *place)
        assert (sent.returncode, sent.stdout) == (1, "")
        assert "no worker has applied halt to session s" in sent.stderr
        receipt = server.control("s", "halt")
        assert (receipt["applied"], receipt["halted"], receipt["refusal"]) == (False, False, None)
        wait_until(lambda: "no worker is running" in server.log, "the log to say so")

        wait_until(lambda: beat(0, 0) or trouble(server) == "1 of 2 partitions have no worker", "one")
        wait_until(
            lambda: beat(0, 0) or beat(1, 75) or trouble(server) == "the workers are 75 s behind", "lag"
        )
        wait_until(lambda: beat(0, 0) or beat(1, 0) or not trouble(server), "all to be well")
