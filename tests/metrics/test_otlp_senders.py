import asyncio
import logging

from prometheus_client import CollectorRegistry

from spiralwatch.metrics.otlp_senders import MOST_SENDERS, OtlpSenders


async def logged(caplog, *exports):
    senders = OtlpSenders(CollectorRegistry(), logging.getLogger("senders"), patience=0)
    for at_once in exports:
        for events_by_sender in at_once:
            senders.note({}, events_by_sender)
        await asyncio.sleep(0.001)  # later than the timers above, and so after them
    return caplog.messages


async def test_only_a_sender_with_no_event_is_logged_and_only_once(caplog):
    [line] = await logged(caplog, [{"mute": 0, "slow": 0}, {"slow": 1}], [{"mute": 0, "slow": 0}])
    assert "'mute'" in line
    assert "opentelemetry.md" in line


async def test_a_name_stays_a_short_piece_of_one_line(caplog):
    [line] = await logged(caplog, [{"a\nERROR \x1b[2J" + "b" * 10_000: 0}])
    assert line.isprintable()
    assert len(line) < 400


async def test_only_so_many_senders_are_remembered(caplog):
    assert len(await logged(caplog, [dict.fromkeys(map(str, range(MOST_SENDERS + 5)), 0)])) == MOST_SENDERS
