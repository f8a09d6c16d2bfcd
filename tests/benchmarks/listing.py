"""What a page of the console's list costs the server, with many episodes open.

An embedded server with 100,000 open episodes is set beside the first release with 20,000 and no filter. The
totals are checked against what was sent. On Kafka the same tables answer.
"""

from collections import Counter
from itertools import islice
from pathlib import Path

import psutil

from spiralwatch.model.api import MAX_BATCH_EVENTS
from tests.server.events import failing
from tests.support.first_release import FirstRelease
from tests.support.servers import Server
from tests.support.workers import SPIRALWATCH

OURS, THEIRS = 100_000, 20_000
# No filter, a broad one, and one that only the last session of the list passes.
_QUERIES = ("", "?agent=agent-7", "?agent=agent-0&pattern=REPEATED_ACTION")


def measure(folder):
    first_release = FirstRelease(folder).program
    return {
        "list ms": _page_ms(Path(folder, "ours"), SPIRALWATCH, OURS, _QUERIES, pages=40),
        "first release's list ms": _page_ms(
            Path(folder, "theirs"), first_release, THEIRS, _QUERIES[:1], pages=4
        ),
    }


def _page_ms(folder, program, episodes, queries, pages):
    """CPU time, with the server's own upkeep in it, for the dearest query."""
    folder.mkdir()
    policy = folder / "policy.toml"
    policy.write_text("[profiles.default]\nmax_cost_usd = 0.5\n")  # so that one call opens an episode
    with Server(folder, f"--policy={policy}", "--max-sessions=200000", program=program) as server:
        costs = _open_episodes(server, episodes)
        if program == SPIRALWATCH:
            _check_totals(server, episodes, costs)
        process, spent = psutil.Process(server.process.pid), []
        for query in queries:
            before = sum(process.cpu_times()[:2])
            for _ in range(pages):
                assert server.request(f"/v1/sessions{query}").json["sessions"]
            spent.append(1000 * (sum(process.cpu_times()[:2]) - before) / pages)
    return max(spent)


def _open_episodes(server, count):
    """One critical, one cheap loop, and warnings. Returns what each agent's sessions have wasted."""
    server.send(failing("critical", 12, agent="agent-1") + failing("cheap", 5, agent="agent-0"))
    costs = Counter()
    calls = (failing(f"s{n}", agent=f"agent-{n % 50}", cost_usd=1 + n % 97)[0] for n in range(count - 2))
    while batch := list(islice(calls, MAX_BATCH_EVENTS // 2)):
        assert server.request("/v1/events", batch).json["accepted"] == len(batch)
        for call in batch:
            costs[call["agent"]] += call["cost_usd"]
    return costs


def _check_totals(server, episodes, costs):
    overview = server.request("/v1/sessions").json
    counts = {"total": episodes, "critical": 1, "warning": episodes - 1, "stopped": 0, "waiting": 0}
    assert (overview["counts"], overview["wasted"]["cost_usd"]) == (counts, costs.total())
    assert [row["session_id"] for row in overview["sessions"][:1]] == ["critical"]
    assert server.request("/v1/sessions?agent=agent-7").json["wasted"]["cost_usd"] == costs["agent-7"]
