"""What is particular to a server in front of Kafka. test_contract.py has what it shares with the rest."""

from tests.server.events import failing
from tests.support.servers import Server
from tests.support.tools import wait_until


def test_a_broker_that_goes_away_gives_503_until_it_is_back(own_broker, tmp_path):
    own_broker.start()
    with Server(tmp_path, f"--broker={own_broker.address}", "--partitions=1") as server:
        assert server.request("/v1/events", failing("s")).status == 200
        own_broker.kill()
        reply = server.request("/v1/events", failing("s", first=2))
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        wait_until(lambda: server.request("/readyz").status == 503, "the server to notice")
        own_broker.start()
        wait_until(lambda: server.request("/v1/events", failing("s", first=2)).status == 200, "recovery")
