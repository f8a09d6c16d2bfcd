"""The episodes that `report` was asked about, whether a server keeps them or files have to be judged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol
from urllib.parse import urlencode

from spiralwatch.cli.calling import call_for
from spiralwatch.cli.files import RecordedEvents
from spiralwatch.cli.judging import faults_on_stderr, judge
from spiralwatch.history.in_memory import History
from spiralwatch.history.selection import EpisodeSelection
from spiralwatch.model.groups import is_address
from spiralwatch.model.history import EpisodePage, PastSpiral, WasteReport
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert

_PAGE = 1000


class Episodes(Protocol):
    def report(self, chosen: EpisodeSelection) -> WasteReport: ...

    def page(self, chosen: EpisodeSelection, before: str | None) -> EpisodePage: ...


class OnServer:
    def __init__(self, url: str) -> None:
        self._url = url

    def report(self, chosen: EpisodeSelection) -> WasteReport:
        return call_for(WasteReport, self._url, "GET", f"/v1/report?{_query(chosen)}")

    def page(self, chosen: EpisodeSelection, before: str | None) -> EpisodePage:
        query = _query(chosen, limit=_PAGE, before=before)
        return call_for(EpisodePage, self._url, "GET", f"/v1/episodes?{query}")


class InFiles:
    """As on a server, an episode whose events have no time is dated when it is judged."""

    def __init__(self, history: History, events: RecordedEvents, policy: Policy, jobs: int) -> None:
        self._history = history
        self.faults = faults_on_stderr(policy)
        timed: dict[str, bool] = {}
        for signal in judge(events.by_file(), policy, self.faults, jobs, at_end=history.add_status):
            history.add_signals([signal])
            if isinstance(signal, Alert) and signal.episode_id:
                timed.setdefault(signal.episode_id, signal.time is not None)
        self.timed = sum(timed.values())
        self.untimed = len(timed) - self.timed

    def report(self, chosen: EpisodeSelection) -> WasteReport:
        report = self._history.report(chosen.by, chosen.since, chosen.until, chosen.agent, chosen.labels)
        if self.timed or not self.untimed:
            return report
        # Every date would be today's, and say nothing.
        never = {"first_seen": None, "last_seen": None}
        total, *rows = (row.model_copy(update=never) for row in (report.total, *report.rows))
        return report.model_copy(update={"rows": rows, "total": total, "periods": []})

    def page(self, chosen: EpisodeSelection, before: str | None) -> EpisodePage:
        return self._history.episodes(_PAGE, before, **vars(chosen))


def called_false(episodes: Episodes, chosen: EpisodeSelection) -> tuple[list[PastSpiral], list[str]]:
    """The latest false alarm of each session that had no other loop, and the sessions that had one."""
    latest: dict[str, PastSpiral] = {}
    for episode in _all(episodes, replace(chosen, false_alarm=True)):
        if not is_address(episode.session_id):  # Labels are of sessions.
            latest.setdefault(episode.session_id, episode)
    in_doubt = [
        name
        for name in latest
        if not all(
            one.silence for one in _all(episodes, EpisodeSelection(session_id=name, false_alarm=False))
        )
    ]
    return [latest[name] for name in sorted(latest.keys() - in_doubt)], in_doubt


def _all(episodes: Episodes, chosen: EpisodeSelection) -> Iterator[PastSpiral]:
    """The newest first."""
    page = episodes.page(chosen, None)
    yield from page.episodes
    while page.next:
        page = episodes.page(chosen, page.next)
        yield from page.episodes


def _query(chosen: EpisodeSelection, **more: Any) -> str:
    fields = {name: value for name, value in (vars(chosen) | more).items() if value is not None}
    labels = [f"{name}={value}" for name, value in fields.pop("labels").items()]
    return urlencode(fields | {"label": labels}, doseq=True, errors="replace")
