"""Replays events under several policies at once, and keeps a few numbers for each session.

Runs that share a session id count as one. Costs are at the first policy's prices.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.core.faults import FaultHandler
from spiralwatch.core.prices import Spend, spend_of
from spiralwatch.detectors.meter import Meter
from spiralwatch.evaluation.false_alarms import FalseAlarms, is_false_alarm
from spiralwatch.model.events import Event, Iteration, Message, SessionEnd, ToolAction
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert, Wasted


@dataclass(frozen=True, slots=True)
class Moment:
    """How far a run had come, by each measure that it may turn out to have."""

    calls: Meter = field(default_factory=Meter)
    iterations: Meter = field(default_factory=Meter)
    clock_ms: int = 0


@dataclass(slots=True)
class Alerts:
    """What one policy made of one run."""

    first: Moment | None = None
    first_critical: Moment | None = None
    patterns: list[str] = field(default_factory=list)

    def add(self, alert: Alert, now: Moment) -> None:
        self.first = self.first or now
        if alert.severity == "critical":
            self.first_critical = self.first_critical or now
        self.patterns += [match.pattern for match in alert.patterns if match.pattern not in self.patterns]


@dataclass(slots=True)
class Run:
    session_id: str
    alerts: list[Alerts]
    """One for each policy."""
    agent: str | None = None
    model: str | None = None
    outcome: str | None = None
    now: Moment = Moment()
    started_ms: int | None = None

    def add(self, event: Event, policy: Policy) -> None:
        """`policy` gives the prices."""
        calls, iterations, clock_ms = self.now.calls, self.now.iterations, self.now.clock_ms
        match event:
            case ToolAction():
                calls = calls.plus(1, round(event.duration_ms or 0), *self._spend(event, policy))
            case Message():
                calls = calls.plus(0, 0, *self._spend(event, policy))
            case Iteration():
                iterations = iterations.plus(1, round(event.time_spent_ms or 0), None, None)
            case SessionEnd():
                self.outcome = event.outcome or self.outcome
        # An operator may answer long after the agent has stopped.
        if event.time and event.type != "control":
            time_ms = round(event.time.timestamp() * 1000)
            if self.started_ms is None:
                self.started_ms = time_ms
            clock_ms = max(clock_ms, time_ms - self.started_ms)
        self.agent = event.agent or self.agent
        self.now = Moment(calls, iterations, clock_ms)

    def step_at(self, moment: Moment | None) -> int | None:
        return self._meter_at(moment).steps if moment else None

    def spent_after(self, moment: Moment) -> Wasted:
        return self._meter_at(self.now).spent_since(self._meter_at(moment))

    def _spend(self, event: ToolAction | Message, policy: Policy) -> Spend:
        self.model = event.model or self.model
        return spend_of(event, self.model, policy)

    def _meter_at(self, moment: Moment) -> Meter:
        """Steps are tool calls, or iterations in a run with none. Durations stand in for missing times."""
        end = self.now
        steps = moment.calls if end.calls.steps else moment.iterations
        durations = moment.iterations if end.iterations.ms else moment.calls
        return replace(moment.calls, steps=steps.steps, ms=moment.clock_ms if end.clock_ms else durations.ms)


class Recorder:
    def __init__(self, policies: Sequence[Policy], on_fault: FaultHandler | None = None) -> None:
        self.policies = policies
        self.runs: dict[str, Run] = {}
        self.events = 0
        self._judges = [InMemorySessions(Engine(policy, on_fault)) for policy in policies]
        self.false_alarms = FalseAlarms(self._judges[0])

    def add(self, event: Event) -> None:
        self.events += 1
        name = event.session_id
        if is_false_alarm(event):
            if name in self.runs:
                self.false_alarms.take_back(event)
            return
        verdicts = [sessions.apply(event) for sessions in self._judges]
        if verdicts[0].duplicate:
            return
        self.false_alarms.follow(event, verdicts[0].signals)
        if (run := self.runs.get(name)) is None:
            run = self.runs[name] = Run(name, [Alerts() for _ in verdicts])
        run.add(event, self.policies[0])
        for alerts, verdict in zip(run.alerts, verdicts, strict=True):
            for signal in verdict.signals:
                if isinstance(signal, Alert):
                    alerts.add(signal, run.now)
