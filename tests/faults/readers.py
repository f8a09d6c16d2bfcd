"""`serve` and `notify` beside a trial, and whether what they say is what the core gives."""

import asyncio
import json
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace

from spiralwatch.kafka.alert_log import open_alert_log
from spiralwatch.model.codec import encode_signal
from spiralwatch.model.signals import DROPPED_UNANSWERED, SpiralCleared, group_of
from spiralwatch.model.status import SessionSummary
from tests.support.notifiers import NotifierProcess, Webhook
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import SPIRALWATCH

# A storm's message names five sessions at most. With none, the webhook hears of each spiral by name.
WITHOUT_STORMS = (
    sys.executable,
    "-c",
    "from spiralwatch.cli import main; from spiralwatch.notify import dispatcher as d;"
    "d.STORM_SIZE = d.MOST_RECENT_THREADS = d.MOST_OPEN_THREADS = 10**9; main()",
)
_UNLISTED = ("working", "ended")
_REPORTED = ("steps", "tokens", "cost_usd")
_AMOUNTS = ("time_ms", *_REPORTED)


@dataclass(frozen=True)
class Served:
    """What a server says, or should."""

    statuses: dict
    """By session, its summary, verdict and answers; None if it is unknown."""
    totals: dict
    alerts: list

    @classmethod
    def by(cls, server, sessions):
        def status(name):
            detail = server.status(name)
            if detail["phase"] == "unknown":
                return None
            summary = {field: detail[field] for field in SessionSummary.model_fields}
            summary = _without_trees(summary)
            return summary | {"verdict": server.verdict(name), "answers": server.answers(name)}

        alerts = server.alerts("limit=1000")
        return cls({name: status(name) for name in sessions}, totals_of(server), alerts)

    @classmethod
    def by_the_core(cls, replay):
        stored = replay.statuses()
        listed = [status for status in stored.values() if status.phase not in _UNLISTED]
        totals = {
            "total": len(listed),
            "critical": sum(status.severity == "critical" for status in listed),
            "warning": sum(status.severity == "warning" for status in listed),
            "stopped": sum(status.halted or status.held for status in listed),
            "waiting": sum(bool(status.waiting) for status in listed),
            **{name: round(sum(getattr(s.wasted, name) for s in listed), 6) for name in _AMOUNTS},
        }
        statuses = {
            name: _without_trees(status.model_dump(mode="json", exclude={"refusal"}))
            for name, status in stored.items()
        }
        alerts = [json.loads(encode_signal(alert)) for alert in replay.alerts]
        return cls(dict.fromkeys(replay.names) | statuses, totals, alerts)

    def listed(self):
        return [name for name, status in self.statuses.items() if status and status["phase"] not in _UNLISTED]

    def errors(self, truth):
        listed, expected = (Counter(json.dumps(alert) for alert in side.alerts) for side in (self, truth))
        surplus = listed - expected
        return +Counter(
            {
                "wrong statuses": sum(
                    status != truth.statuses[name] for name, status in self.statuses.items()
                ),
                "wrong totals": sum(self.totals[name] != total for name, total in truth.totals.items()),
                "alerts missing": (expected - listed).total(),
                "alerts repeated": sum(count for alert, count in surplus.items() if alert in expected),
                "alerts invented": sum(count for alert, count in surplus.items() if alert not in expected),
            }
        )


def _without_trees(status):
    """A server works a session's tree out for itself: a root gets no new status from its child's fact."""
    return status | {"groups": [one for one in status["groups"] if not one.startswith("spiralwatch:tree:")]}


def totals_of(server):
    overview = server.request("/v1/sessions").json
    return overview["counts"] | overview["wasted"]


def history_errors(report, alerts):
    """Once every session has expired, each episode has one end, which says what it wasted."""
    wastes = [alert.wasted.less(alert.overlap) for alert in alerts if isinstance(alert, SpiralCleared)]
    truth = {name: round(sum(getattr(waste, name) for waste in wastes), 6) for name in _REPORTED}
    truth["episodes"] = len(wastes)
    return +Counter({f"wrong {name} in the report": report["total"][name] != truth[name] for name in truth})


def spiral_of(alert):
    """Of an alert as JSON. Those that stand alone go by their patterns, unless they tell of a drop."""
    patterns = tuple(sorted(match["pattern"] for match in alert["patterns"]))
    alone = alert["signal_id"] if DROPPED_UNANSWERED in patterns else patterns
    return alert["session_id"], alert["episode_id"] or alone


class Spirals:
    """The criticals among the core's alerts, and what became of each."""

    def __init__(self, alerts):
        self.begun, self.open, self.cleared, self.expired = Counter(), set(), set(), set()
        episodes = defaultdict(set)
        for alert in alerts:
            if isinstance(alert, SpiralCleared):
                if (spiral := (alert.session_id, alert.episode_id)) in self.open:
                    self.open.remove(spiral)
                    (self.expired if alert.reason == "expired" else self.cleared).add(spiral)
            elif alert.severity == "critical":
                spiral = spiral_of(alert.model_dump(mode="json"))
                subject = group_of(alert) or alert.session_id
                if alert.patterns[0].pattern == DROPPED_UNANSWERED:  # its episodes end, but are not resolved
                    self.open -= episodes.pop(subject, set())
                if alert.episode_id:
                    episodes[subject].add(spiral)
                self.begun[spiral] += spiral not in self.open
                self.open.add(spiral)


def _news_in(message):
    """An expiry is no fix, so its message is still `firing`."""
    return (
        "expired" if message["status"] == "firing" and message["reason"] == "expired" else message["status"]
    )


@dataclass(frozen=True)
class Paged:
    """What a notifier has said."""

    messages: list
    open_spirals: int
    names_all: bool
    uncommitted: Counter
    """For each spiral, the kills that came between its page and the commit."""

    def counts(self):
        said = Counter(map(_news_in, self.messages))
        return {
            "pages": said["firing"],
            "  uncommitted at a kill": self.uncommitted.total(),
            "resolutions": said["resolved"],
            "notices of expiry": said["expired"],
        }

    def errors(self, truth):
        about_one = [(spiral_of(m["alert"]), _news_in(m)) for m in self.messages if m["kind"] != "storm"]
        pages = Counter(spiral for spiral, status in about_one if status == "firing")
        resolved = {spiral for spiral, status in about_one if status == "resolved"}
        firing = {spiral for spiral, status in dict(about_one).items() if status == "firing"}
        return +Counter(
            {
                "paged twice": (pages - truth.begun - self.uncommitted).total(),
                "never paged": len(truth.open - pages.keys()) if self.names_all else 0,
                "left firing": len((firing & (truth.cleared | truth.expired)) - self.uncommitted.keys()),
                "wrongly resolved": len(resolved - truth.cleared),
                "miscounted as open": abs(self.open_spirals - len(truth.open)),
            }
        )


class Pager:
    """A notifier, through its restarts, and its webhook."""

    def __init__(self, trial, name, broker, hook, program):
        self._trial, self._name, self._hook, self._program = trial, name, hook, program
        self._settings = replace(trial.settings, base_group=name)
        self._broker = broker
        self._uncommitted = Counter()
        self._start()

    def restart(self):
        self._wait_for_a_page()
        assert self._process.stop() == 0, self._process.log
        self._start()

    def crash(self):
        """Between a delivery and its commit, which is the one place where it may repeat itself."""
        process = self._process
        self._hook.before_answering = lambda message: message["status"] == "firing" and process.kill()
        wait_until(lambda: process.process.poll() is not None, "a page to kill the notifier at")
        self._hook.before_answering = lambda _message: None
        commits = self._commits()
        records = self._trial.read(self._trial.topics.alerts)
        ids = {json.loads(r.value)["signal_id"] for r in records if r.offset < commits.get(r.partition, 0)}
        alerts = (message["alert"] for message in self._hook.accepted if message["kind"] != "storm")
        self._uncommitted.update({spiral_of(alert) for alert in alerts if alert["signal_id"] not in ids})
        self._start()
        self._trial.faults["kill -9 of notify before a commit"] += 1

    def last_word(self):
        """Once the workers have stopped. It commits only when it owes nothing."""
        records = self._trial.read(self._trial.topics.alerts)
        ends = {record.partition: record.offset + 1 for record in records}
        wait_until(lambda: self._commits() == ends, f"{self._name} to deliver everything")
        count = int(self._process.metric("spiralwatch_notify_open_spirals"))
        return Paged([*self._hook.accepted], count, self._program is WITHOUT_STORMS, self._uncommitted)

    def close(self):
        self._process.kill()
        print(self._process.log)

    def _start(self):
        log, place = self._trial.folder / f"{self._name}.log", replace(self._settings, broker=self._broker)
        flags = (self._hook.flag, f"--group={self._name}")
        self._process = NotifierProcess(log, place, *flags, program=self._program)
        wait_until(lambda: self._process.get("/readyz")[0] == 200, f"{self._name} to be ready")

    def _wait_for_a_page(self):
        wait_until(lambda: any(message["status"] == "firing" for message in self._hook.accepted), "a page")

    def _commits(self):
        async def ask():
            async with open_alert_log(self._settings, print) as log:
                commits = await log.committed(self._settings.notifier_group)
                return {partition: commit.offset for partition, commit in commits.items() if commit.offset}

        return asyncio.run(ask())


class Readers(ExitStack):
    """One server and two notifiers, which reach Kafka through `relay`."""

    def __init__(self, trial, relay):
        super().__init__()
        self._trial, self._relay = trial, relay

    def __enter__(self):
        with ExitStack() as stack:
            self.server = stack.enter_context(self.new_server("serve"))
            self.pagers = []
            for name, program in {"by-name": WITHOUT_STORMS, "as-shipped": SPIRALWATCH}.items():
                hook = stack.enter_context(Webhook())
                self.pagers.append(Pager(self._trial, name, self._relay.address, hook, program))
                stack.callback(self.pagers[-1].close)
            self.push(stack.pop_all())
        return self

    def new_server(self, name):
        place = (f"--broker={self._relay.address}", f"--namespace={self._trial.settings.namespace}")
        return Server(self._trial.folder / name, *place, f"--db={self._trial.folder / name}/kept.db")

    def restart(self):
        self.server.kill()
        with ThreadPoolExecutor() as pool:
            restarts = [pool.submit(self.server.start), *(pool.submit(p.restart) for p in self.pagers)]
        for restart in restarts:
            restart.result()
        self._trial.faults["SIGTERM of notify"] += len(self.pagers)
        self._trial.faults["kill -9 of serve"] += 1

    def cut_off(self):
        """Until the server has said that Kafka is gone."""
        with self._relay.cut():
            wait_until(lambda: self.server.request("/readyz").status != 200, "the server to miss Kafka")
        wait_until(lambda: self.server.request("/readyz").status == 200, "the server to find Kafka")
        self._trial.faults["serve and notify cut off"] += 1
