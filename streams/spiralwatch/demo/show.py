"""Plays the simulated fleet to an audience."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta
from heapq import merge
from time import monotonic

from rich.text import Text

from spiralwatch.core import Engine, InMemoryFleet
from spiralwatch.demo.across import group_scripts, hang, unrelated
from spiralwatch.demo.fleet import START, SimulatedFleet
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import CheckPassed, Signal
from spiralwatch.text.quantities import plural
from spiralwatch.views.output import plain_console
from spiralwatch.views.signals import print_signal
from spiralwatch.views.spirals import SpiralReport

_TO_NOTICE_SECONDS = 10


class _Show:
    def __init__(self, fleet: SimulatedFleet, hung: list[Event]) -> None:
        groups = group_scripts(fleet.prefix)
        stories = (script.events(fleet.start + timedelta(minutes=4 * n)) for n, script in enumerate(groups))
        self.events = list(merge(unrelated(fleet), *stories, hung, key=lambda event: event.time or START))
        self._groups = {script.address for script in groups}
        self._hung = hung[0].session_id
        self._cast = dict(fleet.cast())
        self._console = plain_console()
        self._report = SpiralReport()

    def open(self, judge: str) -> None:
        stuck = sum(script.stuck for script in self._cast.values())
        self._console.print(
            f"Watching {plural(len(self._cast), 'simulated agent')} on a fast clock.\n"
            f"{stuck:,} will get stuck. {judge} is not told which.\n"
            f"Beside them, {len(self._groups)} groups will loop together, and one agent will hang.\n",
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

    def close(self, next_step: str, unseen_hang: str = "missed the hang") -> None:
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
        self._console.print(
            f"Across sessions, caught {len(self._groups & flagged)} of {len(self._groups)} looping groups, "
            f"and {'caught the hang' if self._hung in flagged else unseen_hang}."
        )
        self._console.print(Text(f"\nNext: {next_step}", "dim"))


async def run_here(policy: Policy, *, sessions: int, seconds: float) -> None:
    before, after = hang("chart-signups", START)
    show = _Show(SimulatedFleet(sessions), before + after)
    show.open("The detector")
    watched = InMemoryFleet(Engine(policy))
    async for event in show.paced_events(seconds):
        for signal in watched.apply(event):
            show.present(signal)
    show.close(
        "`spiralwatch demo --console` shows these agents in the web console, "
        "and `spiralwatch replay FILE` judges your own."
    )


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
    start = datetime.now(UTC) - timedelta(hours=1)
    # A worker times silence by its own clock. A hang that outlasts the demo is shared by an hour's runs,
    # or a demo that is run again and again would leave a storm behind.
    minutes = policy.profile_for(None, "analyst").silent_minutes
    awaits_hang = 60 * minutes + _TO_NOTICE_SECONDS <= wait
    hung = f"{prefix if awaits_hang else f'demo-{datetime.now(UTC):%m%d-%H}/'}chart-signups"
    before, after = hang(hung, start)
    show = _Show(SimulatedFleet(sessions, prefix=prefix, start=start), before)
    awaited = _expected(policy, show.events, hung if awaits_hang else None)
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
            if awaits_hang:
                for event in after:
                    await sender.send(event)
                await sender.flush()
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
    later = f"left {hung} hanging, which the worker will call SILENT in {minutes:g} minutes"
    show.close(
        "the worker's /metrics now counts these sessions.", "missed the hang" if awaits_hang else later
    )


def _expected(policy: Policy, events: list[Event], hung: str | None) -> set[str]:
    """The ids of the signals that a worker will publish. For it, no time passes but during the hang."""
    watched, signals = InMemoryFleet(Engine(policy)), list[Signal]()
    for event in events:
        signals += watched.apply(event)
        watched.end_recording()
    if hung:
        silence = watched.engine.overdue(watched.store.open(hung))
        signals += silence.signals
    return {signal.signal_id for signal in signals}
