"""What is particular to a server in front of Kafka. test_contract.py has what it shares with the rest."""

import pytest

from spiralwatch.server.standing import Standing
from tests.server.events import failing
from tests.support.run import Run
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


def standing_after(signals):
    standing = Standing("s")
    for signal in signals:
        standing.hear(signal)
    return standing.view().verdict


def test_a_tool_episode_warns_until_it_clears_and_gives_back_its_levels():
    run = Run()
    run.fail(12)
    assert (standing_after(run.signals).action, standing_after(run.signals).level) == ("escalate", 3)
    run.work(5)
    assert (standing_after(run.signals).warning, standing_after(run.signals).level) == (None, 0)


@pytest.mark.parametrize("advice_first", [False, True])
def test_the_order_between_the_topics_changes_no_action(advice_first):
    run = Run()

    def action():
        by_topic = sorted(run.signals, key=lambda signal: hasattr(signal, "episode_id") == advice_first)
        return standing_after(by_topic).action

    run.iterate(1, ["a.py"])
    assert run.iterate(1, ["a.py"]).action == action() == "constrain"
    assert run.control("halt").action == action() == "halt"
    assert run.control("continue").action == action() == "continue"
