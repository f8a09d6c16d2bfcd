"""What an operator sees of sessions, put together from their views and the signal log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spiralwatch.model.api import Overview, OverviewQuery, SessionDetail, SessionSummary, SessionVerdict
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Alert, Signal, Wasted
from spiralwatch.server.backend import Backend, SessionView
from spiralwatch.server.signal_log import Entry, Selection

_MOST_EPISODES = 10_000
_MOST_LISTED = 200
_MOST_LONE_ALERTS = 20
_MOST_HISTORY = 100


async def overview(backend: Backend, query: OverviewQuery) -> Overview:
    log = backend.signals
    everyone = await _needing_a_person(backend)
    chosen = [session for session in everyone if _passes(session, query)]
    recent = _alerts(await log.newest(Selection(lone=True), _MOST_LONE_ALERTS))
    filtered = Selection(lone=True, agent=query.agent, pattern=query.pattern)
    agents = {session.agent for session in everyone} | {alert.agent for alert in recent}
    return Overview(
        sessions=sorted(chosen, key=_urgency, reverse=True)[:_MOST_LISTED],
        counts={
            "total": len(chosen),
            "critical": sum(session.severity == "critical" for session in chosen),
            "warning": sum(session.severity == "warning" for session in chosen),
            "stopped": sum(session.halted or session.held for session in chosen),
            "waiting": sum(bool(session.waiting) for session in chosen),
        },
        wasted=_total([session.wasted for session in chosen]),
        lone_alerts=_alerts(await log.newest(filtered, _MOST_LONE_ALERTS)),
        agents=sorted(filter(None, agents)),
        patterns=sorted({name for session in everyone for name in session.patterns}.union(_patterns(recent))),
    )


async def describe_session(backend: Backend, session_id: str) -> SessionDetail:
    log, view = backend.signals, await backend.session(session_id)
    entries = await log.newest(Selection(session_id=session_id, open=True), _MOST_HISTORY)
    if view.held:
        entries += await log.latest_of([session_id], lone_alert=True)
    alerts = _worst_first(_alerts(entries))
    told = Selection(session_id=session_id, alerts_only=False, without_passes=True)
    history = [decode_signal(entry.body) for entry in await log.newest(told, _MOST_HISTORY)]
    summary = _summarise(view, alerts, history[0] if history else None)
    return SessionDetail(**dict(summary), open_alerts=alerts, history=history)


async def _needing_a_person(backend: Backend) -> list[SessionSummary]:
    log = backend.signals
    paused = {view.verdict.session_id: view for view in await backend.paused()}
    entries = await log.newest(Selection(open=True), _MOST_EPISODES)
    entries += await log.latest_of((name for name, view in paused.items() if view.held), lone_alert=True)
    alerts: defaultdict[str, list[Alert]] = defaultdict(list)
    for alert in _alerts(entries):
        alerts[alert.session_id].append(alert)
    latest: dict[str, Signal] = {name: found[0] for name, found in alerts.items()}
    for entry in await log.latest_of(paused):
        signal = decode_signal(entry.body)
        latest[signal.session_id] = signal
    return [
        _summarise(
            paused.get(name) or SessionView(SessionVerdict(session_id=name)),
            _worst_first(alerts[name]),
            latest.get(name),
        )
        for name in sorted({*paused, *alerts})
    ]


def _summarise(view: SessionView, alerts: Sequence[Alert], latest: Signal | None) -> SessionSummary:
    return SessionSummary(
        session_id=view.verdict.session_id,
        agent=latest.agent if latest else None,
        labels=latest.labels if latest else {},
        mode=(latest or view.verdict).mode,
        severity=alerts[0].severity if alerts else None,
        patterns=_patterns(alerts),
        summary=alerts[0].patterns[0].summary if alerts else None,
        level=max((alert.commitment_level for alert in alerts), default=view.verdict.level),
        wasted=_total([alert.wasted for alert in alerts]),
        halted=view.verdict.halted,
        held=view.held,
        waiting=view.waiting,
        steps_after_halt=view.steps_after_halt,
        time=latest.time if latest else None,
    )


def _urgency(session: SessionSummary) -> tuple[float, ...]:
    """An agent that ignores its halt comes first, and one that obeys it last."""
    wasted = session.wasted
    return (
        session.steps_after_halt > 0,
        not session.halted,
        (None, "warning", "critical").index(session.severity),
        session.level,
        wasted.cost_usd,
        wasted.steps,
    )


def _passes(session: SessionSummary, query: OverviewQuery) -> bool:
    return query.agent in (None, "", session.agent) and query.pattern in (None, "", *session.patterns)


def _alerts(entries: Iterable[Entry]) -> list[Alert]:
    return [Alert.model_validate_json(entry.body) for entry in entries]


def _worst_first(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: alert.severity != "critical")


def _patterns(alerts: Iterable[Alert]) -> list[str]:
    return list(dict.fromkeys(match.pattern for alert in alerts for match in alert.patterns))


def _total(amounts: Sequence[Wasted]) -> Wasted:
    return Wasted(**{name: sum(getattr(one, name) for one in amounts) for name in Wasted.model_fields})
