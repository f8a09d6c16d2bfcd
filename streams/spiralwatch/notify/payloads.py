"""Notices as Alertmanager, Slack and a plain webhook take them."""

from collections import Counter
from datetime import UTC, datetime
from html import escape
from typing import Any
from urllib.parse import quote

from spiralwatch.notify.dispatcher import REMIND_SECONDS
from spiralwatch.notify.notice import Notice, is_drop, patterns_of, short
from spiralwatch.text.money import describe_cost

Json = dict[str, Any]

_LISTED = 5
_SLACK_TEXT_LENGTH = 3000
_VALID_SECONDS = 4 * REMIND_SECONDS


def for_alertmanager(notice: Notice, console: str | None, now: float) -> Json:
    """Labels are an alert's identity, so they come only from what a thread never changes."""
    first = notice.spirals[0]
    if notice.storm:
        labels = {"alertname": "SpiralwatchSpiralStorm", **notice.storm._asdict()}
    else:
        labels = {
            "alertname": "SpiralwatchSessionSpiral",
            "severity": first.fault.severity,
            "agent": first.fault.agent,
            "session_id": short(first.alert.session_id, 512),
            "episode_id": short(first.alert.episode_id or first.id),
            "pattern": short(patterns_of(first.alert)),
        }
    link = _link(notice, console)
    annotations = {"summary": _title(notice), "description": _description(notice), "console_url": link}
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": _moment(min(notice.since, now)),
        "endsAt": _moment(now + _VALID_SECONDS if notice.firing else now),
    } | ({"generatorURL": link} if link else {})


def for_webhook(notice: Notice, console: str | None) -> Json:
    body: Json = {
        "id": notice.id,
        "kind": "storm" if notice.storm else "session",
        "status": "firing" if notice.firing else "resolved",
        "severity": notice.spirals[0].fault.severity,
        "summary": _title(notice),
        "description": _description(notice),
        "console_url": _link(notice, console),
        "since": _moment(notice.since),
    }
    if not notice.storm:
        return body | {"alert": notice.spirals[0].alert.model_dump(mode="json"), "reason": notice.reason}
    still_open = notice.spirals if notice.firing else ()
    sessions = _sessions(notice) if notice.firing else []
    faults = Counter(spiral.fault for spiral in still_open).most_common(_LISTED)
    return body | {
        "session_count": len(sessions),
        "sessions": sessions[:_LISTED],
        "faults": [{"agent": f.agent, "tool": f.tool, "failure": f.failure, "count": n} for f, n in faults],
    }


def for_slack(notice: Notice, console: str | None) -> Json:
    """Slack reads no markup, mention or link in `plain_text`, and so agents' text goes only there."""
    texts: list[Json] = [
        {"type": "plain_text", "text": text, "emoji": False}
        for text in (_title(notice), _description(notice))
    ]
    if link := _link(notice, console):
        markup = f"<{escape(link, quote=False)}|Open the console>"
        # Percent-encoding can take a long id past the limit, and Slack would refuse the message for ever.
        if len(markup) <= _SLACK_TEXT_LENGTH:
            texts.append({"type": "mrkdwn", "text": markup})
    return {
        "text": escape(_title(notice), quote=False),
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": text} for text in texts],
    }


def _title(notice: Notice) -> str:
    first, storm = notice.spirals[0], notice.storm
    agent = (storm or first.fault).agent
    of_agent = f" of {agent}" if agent else ""
    session, count = f"session {short(first.alert.session_id)}{of_agent}", len(_sessions(notice))
    sessions = f"{count:,} session{'' if count == 1 else 's'}{of_agent}"
    if notice.occasion == "dropped" or is_drop(first.alert):
        return f"Dropped: {sessions if storm and notice.firing else session} got no answer from an operator"
    if not storm:
        if notice.firing:
            return f"{first.fault.severity.capitalize()}: {session} is going round in circles"
        return f"Resolved: {session}"
    cause = "various faults" if storm.is_assorted else ": ".join(filter(None, (storm.tool, storm.failure)))
    if not notice.firing:
        return f"Resolved: the storm{of_agent} on {cause}"
    return f"Storm: {sessions} stuck on {cause}"


def _description(notice: Notice) -> str:
    """Short enough for one of Slack's texts."""
    if notice.occasion == "dropped":
        return "This alert ends because the session is gone, and its halt or hold with it. Nothing was fixed."
    if not notice.firing:
        return f"Cleared: {notice.reason}." if notice.reason else "Nothing clears this alert, so it lapsed."
    if not notice.storm:
        alert = notice.spirals[0].alert
        lines = [short(alert.message, 1500), f"Patterns: {short(patterns_of(alert))}"]
    else:
        faults = Counter(spiral.fault for spiral in notice.spirals).most_common(_LISTED)
        lines = [short(f"{n:,} on {' / '.join(filter(None, fault[1:]))}", 350) for fault, n in faults]
        lines.append("Such as: " + ", ".join(short(name, 100) for name in _sessions(notice)[:_LISTED]))
    wasted = [spiral.alert.wasted for spiral in notice.spirals]
    if steps := sum(waste.steps for waste in wasted):
        tokens, cost = sum(waste.tokens for waste in wasted), sum(waste.cost_usd for waste in wasted)
        unpriced = sum(waste.unpriced_tokens for waste in wasted)
        spent = [f"{steps:,} steps", f"{tokens:,} tokens" if tokens else "", describe_cost(cost, unpriced)]
        lines.append("Wasted when first alerted: " + ", ".join(filter(None, spent)))
    return "\n".join(lines)


def _sessions(notice: Notice) -> list[str]:
    return list(dict.fromkeys(spiral.alert.session_id for spiral in notice.spirals))


def _link(notice: Notice, console: str | None) -> str | None:
    if not console:
        return None
    root, first = console.rstrip("/"), notice.spirals[0].alert
    if not notice.storm:
        return f"{root}/console/sessions/{quote(first.session_id, safe='')}"
    # A name that had to be shortened may stand for several agents.
    if notice.storm.agent == first.agent:
        return f"{root}/?agent={quote(notice.storm.agent, safe='')}"
    return f"{root}/"


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
