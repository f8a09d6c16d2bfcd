"""An operator who never stops changing the policy and the mutes, so that every fault falls amid a change."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle

from aiokafka.errors import KafkaError

from spiralwatch.formats.policy_file import policy_from
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.policy_log import open_policy_log
from spiralwatch.kafka.sender import RequestSender
from spiralwatch.model.live_policy import InvalidChange, Matchers

PAUSE_SECONDS = 1.5


def proposals(settings):
    """None of them touches what a story must give."""

    def apply(**thresholds):
        changed = settings | {"profiles": settings["profiles"] | {"default": thresholds}}
        return lambda history: history.to_apply(changed, policy_from(changed).digest, "soak")

    def mute(seconds, **matchers):
        def propose(history):
            until = datetime.now(UTC) + timedelta(seconds=seconds)
            return history.to_mute(Matchers(**matchers), until, "soak", "to be audited")

        return propose

    def lift(history):
        return history.to_lift(next((mute.id for mute in history.live.mutes), ""), "soak")

    return cycle(
        [
            apply(max_action_repeats=4, critical_after_steps=3),
            mute(3600, pattern="REPEATED_ACTION"),
            apply(max_action_repeats=6, oscillation_iteration_span=4),
            lift,
            mute(2.5, pattern="OSCILLATION"),
            lambda history: history.to_roll_back(None, "soak"),
            lambda history: history.to_roll_back(0, "soak"),
        ]
    )


class Operator:
    def __init__(self, kafka, settings):
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._changing = self._thread.submit(asyncio.run, self._run(kafka, proposals(settings)))

    def finish(self):
        self._stopping.set()
        self._changing.result()

    def close(self):
        self._stopping.set()
        self._thread.shutdown(wait=False)

    async def _run(self, kafka, changes):
        async with RequestSender(kafka) as sender, open_policy_log(kafka, print) as log:
            ways = cycle([log.append, log.record])  # the second, as if killed half way
            while not self._stopping.is_set():
                # In an outage a change may or may not land. The audit goes by the topic.
                with suppress(KafkaProblem, KafkaError, OSError, InvalidChange):
                    await next(ways)(sender, next(changes))
                await asyncio.to_thread(self._stopping.wait, PAUSE_SECONDS)
