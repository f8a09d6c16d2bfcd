"""Plays the simulated fleet to an audience."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta
from time import monotonic

from rich.text import Text

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import CheckPassed, Signal
from spiralwatch.views.output import plain_console
from spiralwatch.views.signals import plural, print_signal
from spiralwatch.views.spirals import SpiralReport


class _Show:
    def __init__(self, fleet: SimulatedFleet) -> None:
        self.events = list(fleet)
        self._cast = dict(fleet.cast())
        self._console = plain_console()
        self._report = SpiralReport()

    def open(self, judge: str) -> None:
        stuck = sum(script.stuck for script in self._cast.values())
        self._console.print(
            f"Watching {plural(len(self._cast), 'simulated agent')} on a fast clock.\n"
            f"{stuck:,} will get stuck. {judge} is not told which.\n",
            style="bold",
        )

    async def paced_events(self, seconds: float) -> AsyncIterator[Event]:
        start = monotonic()
        for index, event in enumerate(self.events):
            await asyncio.sleep(start + seconds * index / len(self.events) - monotonic())
            yield event

    def present(self, signal: Signal) -> None:
        self._report.add(signal)
        if not isinstance(signal, CheckPassed):
            print_signal(self._console, signal)

    def close(self, next_step: str) -> None:
        flagged = self._report.session_ids
        stuck = {session_id for session_id, script in self._cast.items() if script.stuck}
        healthy = self._cast.keys() - stuck
        if flagged:
            self._console.print(self._report.table(evidence=False), "")
        self._console.print(self._report.summary(len(self.events)), style="bold")
        self._console.print(
            f"Caught {len(stuck & flagged):,} of {plural(len(stuck), 'stuck agent')}, "
            f"and left {len(healthy - flagged):,} of {plural(len(healthy), 'healthy one')} alone."
        )
        self._console.print(Text(f"\nNext: {next_step}", "dim"))


async def run_here(policy: Policy, *, sessions: int, seconds: float) -> None:
    show = _Show(SimulatedFleet(sessions))
    show.open("The detector")
    watched = InMemorySessions(Engine(policy))
    async for event in show.paced_events(seconds):
        for signal in watched.apply(event).signals:
            show.present(signal)
    show.close("`spiralwatch replay FILE` does the same for your own agents' events.")


async def run_on_kafka(
    kafka: KafkaSettings,
    policy: Policy,
    *,
    sessions: int,
    seconds: float,
    wait: float,
    warn: Callable[[str], None],
) -> None:
    """Shows only what the worker publishes. The core runs here too, but just to know when all has come."""
    from spiralwatch.kafka.sender import EventSender
    from spiralwatch.kafka.signal_reader import SignalReader

    # The worker remembers sessions, so each run needs new ones.
    prefix = f"demo-{secrets.token_hex(3)}/"
    show = _Show(SimulatedFleet(sessions, prefix=prefix, start=datetime.now(UTC) - timedelta(hours=1)))
    watched = InMemorySessions(Engine(policy))
    awaited = {signal.signal_id for event in show.events for signal in watched.apply(event).signals}
    digests: set[str] = set()

    async def send_all() -> None:
        async for event in show.paced_events(seconds):
            await sender.send(event)
        await sender.flush()

    async with EventSender(kafka) as sender, SignalReader(kafka, notify=warn) as reader:
        show.open(f"The worker on {kafka.topics.events} at {kafka.broker}")
        sending = asyncio.create_task(send_all())
        deadline = monotonic() + wait
        try:
            while not sending.done() or ((awaited or digests - {policy.digest}) and monotonic() < deadline):
                ours = [signal for signal in await reader.poll(0.2) if signal.session_id.startswith(prefix)]
                for signal in ours:
                    awaited.discard(signal.signal_id)
                    digests.add(signal.policy_digest)
                    show.present(signal)
                if ours or not sending.done():
                    deadline = monotonic() + wait
            await sending
        finally:
            sending.cancel()

    if awaited and not digests:
        namespace = f" --namespace {kafka.namespace}" if kafka.namespace else ""
        raise KafkaProblem(
            f"no worker answered within {wait} s of the last event sent to {kafka.topics.events}; "
            f"start one with: spiralwatch worker --broker {kafka.broker}{namespace}"
        )
    if awaited and digests == {policy.digest}:
        warn(f"{plural(len(awaited), 'signal')} had not come after {wait} s; the worker may be behind")
    show.close("the worker's /metrics now counts these sessions.")
