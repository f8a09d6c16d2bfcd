"""Runs `spiralwatch` with a quick watchdog, and breaks a part of its consumer on SIGUSR1.

A stall is fatal only after SIGUSR2, so that a test cannot miss the time in which /healthz fails.

python ailing.py AILMENT worker --broker ...
"""

import asyncio
import signal
import sys
import threading

from spiralwatch.cli import main
from spiralwatch.kafka.worker import health
from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.processor import Processor


async def hang(*_):
    await asyncio.Event().wait()


def block_thread(_client):
    threading.Event().wait()


def hang_rebalance(client):
    Processor.hand_over = hang
    client._coordinator.request_rejoin()


def kill_fetcher(client):
    async def crash(*_):
        raise RuntimeError("the fetcher broke")

    client._fetcher._proc_fetch_request = crash


def fall_ill(ailment):
    open_sources = BatchConsumer.open

    def open_and_listen(consumer, *arguments):
        def strike(*_):
            health.TICK_SECONDS = 0.01
            consumer.thread.thread_loop.call_soon_threadsafe(ailment, consumer.thread.client)

        signal.signal(signal.SIGUSR1, strike)
        open_sources(consumer, *arguments)

    BatchConsumer.open = open_and_listen


if __name__ == "__main__":
    fatal_ticks, health.FATAL_TICKS = health.FATAL_TICKS, sys.maxsize
    signal.signal(signal.SIGUSR2, lambda *_: setattr(health, "FATAL_TICKS", fatal_ticks))
    fall_ill(globals()[sys.argv.pop(1)])
    main()
