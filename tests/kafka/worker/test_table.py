from itertools import permutations

import pytest

from spiralwatch.kafka.wire import offset_header
from spiralwatch.kafka.worker.table import Shard
from tests.kafka.worker.records import FAILING_CALL, record, state


def written(offset, *events):
    return record(state(offset, *events), headers=[offset_header(offset)])


def tombstone(offset):
    return record(None, headers=[offset_header(offset)])


@pytest.mark.parametrize(
    ("changelog", "survivor", "counts"),
    [
        (lambda: [written(3), written(9, *[FAILING_CALL] * 8), written(5)], 1, (1, 1)),
        (lambda: [written(8, *[FAILING_CALL] * 8), written(9, {"type": "session_end"})], 1, (0, 0)),
        (lambda: [written(3), written(9), tombstone(9)], None, (0, 0)),
        (lambda: [written(3), tombstone(3), written(9)], 2, (1, 0)),
    ],
)
def test_the_highest_offset_wins_in_any_order(changelog, survivor, counts):
    records = changelog()
    for order in permutations(records):
        shard = Shard()
        shard.restore(order)
        assert shard.sessions == ({} if survivor is None else {"s": records[survivor].value})
        assert (shard.live, shard.spiralling) == counts


def test_reading_its_own_write_again_changes_nothing():
    shard = Shard()
    shard.put("s", state(4))
    shard.restore([record(state(4), offset=17)])
    assert (shard.sessions, shard.live, shard.restored_to) == ({"s": state(4)}, 1, 17)
