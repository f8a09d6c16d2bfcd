"""What an operator sees of sessions: their statuses, and the signals behind them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from spiralwatch.model.api import Overview, OverviewQuery, SessionDetail
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Alert, Signal
from spiralwatch.model.status import SessionSummary
from spiralwatch.server.backend import Backend
from spiralwatch.server.catalogue import Search, searched_text
from spiralwatch.server.paging import Pages, count_before
from spiralwatch.server.signal_log import Entry, Selection
from spiralwatch.server.status_store import inherited_group, last_arrivals, read_summaries

_MOST_LONE_ALERTS = 20
_MOST_LONE_SEARCHED = 200
_MOST_HISTORY = 100


async def overview(backend: Backend, pages: Pages, query: OverviewQuery) -> Overview:
    database, after = backend.database, query.after
    if (shown := pages.shown_before(after)) is None:  # so go by their number, in the order of now
        skipped = (await Search(query, (), count_before(after)).run(database)).session_ids
        shown, after = set(skipped), pages.add(None, skipped)
    listing = await Search(query, shown, query.limit + 1).run(database)
    page = listing.session_ids[: query.limit]
    sessions = await database.run(lambda db: read_summaries(db, page))
    untimed = [session.session_id for session in sessions if not session.time]
    recent = _alerts(entries := await backend.signals.newest(Selection(lone=True), _MOST_LONE_ALERTS))
    if query.agent or query.pattern or query.q or query.label:
        entries = await _lone_alerts(backend, query)
    lone = _alerts(entries)
    return Overview(
        sessions=sessions,
        next=pages.add(after, page) if len(listing.session_ids) > len(page) else None,
        counts=listing.counts,
        wasted=listing.wasted,
        arrived=await database.run(lambda db: last_arrivals(db, untimed)) | _arrivals(lone, entries),
        lone_alerts=lone,
        agents=sorted(listing.agents | {alert.agent for alert in recent if alert.agent}),
        patterns=sorted(listing.patterns | {match.pattern for alert in recent for match in alert.patterns}),
        trouble=backend.trouble(),
    )


async def _lone_alerts(backend: Backend, query: OverviewQuery) -> list[Entry]:
    selection = Selection(lone=True, agent=query.agent, pattern=query.pattern)
    if not (query.q or query.label):
        return await backend.signals.newest(selection, _MOST_LONE_ALERTS)

    def matches(alert: Alert) -> bool:
        labels = [f"{name}={value}" for name, value in alert.labels.items()]
        names = [match.pattern for match in alert.patterns]
        text = searched_text(alert.session_id, alert.agent, labels, names, alert.patterns[0].summary)
        return query.label in (None, *labels) and (query.q or "").strip().lower() in text.lower()

    entries = await backend.signals.newest(selection, _MOST_LONE_SEARCHED)
    return [entry for entry in entries if any(map(matches, _alerts([entry])))][:_MOST_LONE_ALERTS]


async def describe_session(backend: Backend, session_id: str) -> SessionDetail:
    log, status = backend.signals, await backend.status(session_id)
    behind = [Selection.about(session_id, episode_id=episode.episode_id) for episode in status.episodes]
    if status.held:
        behind.append(Selection.about(session_id, lone=True, type="spiral_critical"))
    entries = [entry for selection in behind for entry in await log.newest(selection, 1)]
    told = Selection.about(session_id, alerts_only=False, without_passes=True)
    summary = {name: getattr(status, name) for name in SessionSummary.model_fields}
    if status.parent_session_id and (
        inherited := await backend.database.run(lambda db: inherited_group(db, session_id))
    ):
        summary["groups"] = list(dict.fromkeys([inherited, *status.groups]))
    story = await log.newest(told, _MOST_HISTORY)
    history = [decode_signal(entry.body) for entry in story]
    untimed = [] if status.time else [session_id]
    return SessionDetail(
        **summary,
        trouble=backend.trouble(),
        open_alerts=sorted(_alerts(entries), key=lambda alert: alert.severity != "critical"),
        history=history,
        arrived=await backend.database.run(lambda db: last_arrivals(db, untimed)) | _arrivals(history, story),
    )


def _alerts(entries: Iterable[Entry]) -> list[Alert]:
    """On Kafka, an episode's end can arrive a moment before the status that has it closed."""
    signals = (decode_signal(entry.body) for entry in entries)
    return [signal for signal in signals if isinstance(signal, Alert)]


def _arrivals(signals: Iterable[Signal], entries: Iterable[Entry]) -> dict[str, datetime]:
    untimed = {signal.signal_id for signal in signals if not signal.time}
    return {
        entry.signal_id: datetime.fromtimestamp(entry.stored_at, UTC)
        for entry in entries
        if entry.signal_id in untimed
    }
