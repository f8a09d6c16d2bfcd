"""A seeded, endless stream of simulated agents, sent by every route that a worker accepts.

Three sessions in five need forwarding: they use an intake topic, a wrong partition or no key. A third never
end, so they expire. One record in a hundred is broken.
"""

import asyncio
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from random import Random

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.kafka.wire import home_partition
from spiralwatch.kafka.worker.outbox import open_outbox
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Control
from tests.faults.stories import wave_of_stories

TICK_SECONDS = 0.05
SESSIONS_AT_ONCE = 48
BRISK_RECORDS = 15_000
"""After these it goes at a third of the pace, or a busy machine would pile up more than it can audit."""
ROUTES = ("home", "home", "intake", "misrouted", "keyless")
WAVE_TICKS = 80
"""How often the stories start."""


def records(settings, seed):
    """Yields (topic, partition, key, value)."""
    rng = Random(seed)
    topics, partitions = settings.topics, settings.partitions
    for wave in count():
        # Every tenth wave reuses the ids of an earlier one, whose sessions have ended or expired.
        fleet = SimulatedFleet(SESSIONS_AT_ONCE, seed=seed + wave, prefix=f"{wave - 9 * (wave % 10 == 9)}-")
        routes = {session_id: rng.choice(ROUTES) for session_id, _ in fleet.cast()}
        abandoned = {session_id for session_id in routes if rng.random() < 1 / 3}
        for event in _with_halts(fleet, rng):
            if event.type == "session_end" and event.session_id in abandoned:
                continue
            # With its id, the core would hide an event that the worker applies twice.
            key, value = event.session_id.encode(), encode_event(event.model_copy(update={"event_id": None}))
            home = home_partition(event.session_id, partitions)
            yield _routed(settings, routes[event.session_id], key, value, rng.randrange(partitions))
            if rng.random() < 0.01:
                yield rng.choice((topics.events, *topics.intake)), home, key, value[: len(value) // 2]


def story_ticks(settings, seed, told):
    """Yields the records of each tick, and adds a story to `told` once it has yielded the last of it.

    A story has one record in a tick, so the brokers take its events in their order, whatever their routes.
    """
    rng = Random(seed)
    for wave in count():
        stories = wave_of_stories(wave)
        routes = defaultdict(lambda: (rng.choice(ROUTES), rng.randrange(settings.partitions)))
        for tick in range(WAVE_TICKS):
            batch = []
            for story in stories:
                if tick < len(story.events) and (event := story.events[tick]):
                    route, anywhere = routes[event.session_id]
                    if story.is_keyed or (route, event.type) == ("intake", "control"):
                        route = "home"
                    key = event.session_id.encode()
                    batch.append(_routed(settings, route, key, encode_event(event), anywhere))
                if tick == len(story.events) - 1:
                    told.append(story)
            yield batch


def _routed(settings, route, key, value, anywhere):
    topics, partitions = settings.topics, settings.partitions
    home = home_partition(key.decode(), partitions)
    return {
        "home": (topics.events, home, key, value),
        "intake": (topics.intake[home % len(topics.intake)], (home + 1) % partitions, key, value),
        "misrouted": (topics.events, (home + 1) % partitions, key, value),
        "keyless": (topics.events, anywhere, None, value),
    }[route]


def _with_halts(events, rng):
    """About one session in five is halted at some point, and goes on regardless."""
    for event in events:
        if event.type != "session_start" and rng.random() < 1 / 60:
            yield Control(session_id=event.session_id, command="halt", time=event.time)
        yield event


class Traffic:
    """Sends on a thread of its own, and waits out a broker outage."""

    def __init__(self, settings, seed, per_second):
        self.sent = 0
        self.stories = []
        """Those that have been sent whole."""
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._sending = self._thread.submit(asyncio.run, self._run(settings, seed, per_second))

    def finish(self):
        """Stop, once every record is acknowledged."""
        self._stopping.set()
        self._sending.result()

    def close(self):
        self._stopping.set()
        self._thread.shutdown(wait=False)

    async def _run(self, settings, seed, per_second):
        source, stories = records(settings, seed), story_ticks(settings, seed, self.stories)
        async with open_outbox(settings) as outbox:
            while not self._stopping.is_set():
                pace = per_second if self.sent < BRISK_RECORDS else per_second / 3
                for record in [*islice(source, int(pace * TICK_SECONDS)), *next(stories)]:
                    outbox.add(*record)
                    self.sent += 1
                await asyncio.wait_for(asyncio.gather(outbox.flush(), asyncio.sleep(TICK_SECONDS)), 180)
