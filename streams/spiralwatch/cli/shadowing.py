"""Runs a shadow on a cluster: live events in, the live policy followed, differences out."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from aiokafka.errors import KafkaError

from spiralwatch.cli.common import warn
from spiralwatch.core import Engine
from spiralwatch.core.engines import Engines
from spiralwatch.evaluation.shadow import Shadow
from spiralwatch.evaluation.shadow_results import Difference, Summary
from spiralwatch.formats.policy_file import usable_part
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.live_events import Arrivals, LiveEvents
from spiralwatch.kafka.policy_log import PolicyLog, open_policy_log
from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.policy import Policy

_POLICY_SECONDS = 3


@dataclass(frozen=True)
class Trial:
    own: Policy
    """Stands for the workers' file, while no applied policy is in force."""
    candidate: Policy
    agents: Collection[str]
    since: datetime | None
    until: datetime | None


class _Sides:
    """The engines of both sides, as the live policy stands."""

    def __init__(self, trial: Trial, log: PolicyLog) -> None:
        self.in_force, self.candidate = Engines(Engine(trial.own)), Engines(Engine(trial.candidate))
        self._log = log
        self._live = LivePolicy()
        self._fault: str | None = None
        self._read_at = float("-inf")

    def now(self) -> tuple[Engine, Engine]:
        now_ms = time.time() * 1000
        return self.in_force.at(now_ms), self.candidate.at(now_ms)

    async def catch_up(self) -> bool:
        """Whether the policy in force has changed."""
        if time.monotonic() - self._read_at < _POLICY_SECONDS:
            return False
        before = self.in_force.policy.digest
        with suppress(KafkaError, OSError):  # an outage, of which the reader of events will tell
            if (live := (await self._log.catch_up()).live) != self._live:
                self._take_up(live)
        self._read_at = time.monotonic()
        if self._log.fault and self._log.fault != self._fault:
            warn(f"going on without any applied policy or mute, since {self._log.fault}")
        self._fault = self._log.fault
        return self.in_force.policy.digest != before

    def describe(self) -> str:
        applied = self.in_force.live.settings is not None
        return f"{'the applied policy' if applied else 'the policy in force'}, {self.in_force.policy.digest}"

    def _take_up(self, live: LivePolicy) -> None:
        self._live = live
        usable, problem = usable_part(live, self.in_force.live)
        if problem:
            warn(f"keeping to the policy before it, since {problem}")
        self.in_force = Engines(self.in_force.own, usable)
        self.candidate = Engines(self.candidate.own, LivePolicy(mutes=live.mutes))


async def run_shadow(kafka: KafkaSettings, trial: Trial, show: Callable[[Difference], None]) -> Summary:
    """Until the trial's end, Ctrl-C or SIGTERM."""
    async with open_reader(kafka) as reader, open_policy_log(kafka, warn) as log:
        events, sides = LiveEvents(reader, kafka.topics, warn), _Sides(trial, log)
        try:
            await events.start(trial.since)
        except KafkaError as error:
            raise KafkaProblem(f"cannot read {kafka.topics.events}: {error}; check the brokers") from None
        await sides.catch_up()
        shadow = Shadow(*sides.now(), trial.agents)

        def judge(arrivals: Arrivals) -> None:
            shadow.use(*sides.now())
            for difference in shadow.judge(*arrivals):
                show(difference)

        async def follow() -> None:
            async for arrivals in events.follow(trial.until):
                judge(arrivals)
                if await sides.catch_up():
                    warn(f"now comparing with {sides.describe()}")

        following = asyncio.create_task(follow())
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # on Windows, where Ctrl-C cancels by itself
                asyncio.get_running_loop().add_signal_handler(number, following.cancel)
        warn(
            f"following {kafka.topics.events}, and comparing {trial.candidate.digest} "
            f"with {sides.describe()}; Ctrl-C stops"
        )
        with suppress(asyncio.CancelledError):
            await following
        judge(events.held_back())
        return shadow.finish()
