from pathlib import Path

import pytest

from spiralwatch.core import dump_session
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.worker.stored import StoredSession, Summary, pack, summarise, unpack
from tests.kafka.worker.records import FAILING_CALL, session_after, state


def test_version_1_still_opens():
    """Clusters hold records like this one. Never regenerate it: add a sample for each new version."""
    raw = bytes.fromhex(Path(__file__).with_name("envelope-v1.hex").read_text())
    assert summarise(raw) == Summary(41, 1_700_000_000_000, live=True, spiralling=True, halted=True)
    stored = unpack(raw)
    assert (stored.offset, stored.appended_at) == (41, 1_700_000_000_000)
    assert stored.origins == {"agent.iterations:3": 7}
    assert (stored.session.id, stored.session.events, stored.session.halted) == ("s", 9, True)


def test_a_stored_session_survives_the_round_trip():
    raw = pack(StoredSession(session_after(FAILING_CALL), 41, 1_700_000_000_000, {"intake:3": 7}))
    stored = unpack(raw)
    assert (stored.offset, stored.appended_at, stored.origins) == (41, 1_700_000_000_000, {"intake:3": 7})
    assert pack(stored) == raw


@pytest.mark.parametrize(
    ("events", "live", "spiralling"),
    [
        ([FAILING_CALL], True, False),
        ([FAILING_CALL] * 8, True, True),
        ([*[FAILING_CALL] * 8, {"type": "session_end"}], False, False),
    ],
)
def test_the_summary_needs_no_decoding(events, live, spiralling):
    assert summarise(state(9, *events)) == Summary(9, 0, live, spiralling)


@pytest.mark.parametrize("raw", [b"", b"\x01", b"\x02" + bytes(40)])
@pytest.mark.parametrize("read", [summarise, unpack])
def test_other_formats_are_refused(read, raw):
    with pytest.raises(KafkaProblem, match="not in format 1"):
        read(raw)


def test_newer_state_inside_a_known_envelope_is_refused():
    session = session_after(FAILING_CALL)
    envelope = pack(StoredSession(session)).removesuffix(dump_session(session))
    with pytest.raises(KafkaProblem, match="newer spiralwatch"):
        unpack(envelope + b"\xff")
