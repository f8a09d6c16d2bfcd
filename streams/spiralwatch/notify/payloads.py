"""Notices as Alertmanager, Slack and a plain webhook take them."""

import shlex
from collections import Counter
from datetime import UTC, datetime
from html import escape
from typing import Any
from urllib.parse import quote

from spiralwatch.model.groups import is_address, kind_and_name
from spiralwatch.model.signals import GroupSummary, is_silence
from spiralwatch.notify.dispatcher import REMIND_SECONDS
from spiralwatch.notify.notice import SILENT, Notice, is_drop, patterns_of, short, subject_of
from spiralwatch.text.quantities import describe_cost

Json = dict[str, Any]

_LISTED = 5
_MEMBERS_LISTED = 10
_LONGEST_COMMAND = 600
_SLACK_TEXT_LENGTH = 3000
_VALID_SECONDS = 4 * REMIND_SECONDS


def for_alertmanager(notice: Notice, console: str | None, now: float) -> Json:
    """Labels are an alert's identity, so they come only from what a thread never changes."""
    first = notice.spirals[0]
    if notice.storm:
        labels = {"alertname": "SpiralwatchSpiralStorm", **notice.storm._asdict()}
    else:
        is_group = notice.kind == "group"
        labels = {
            "alertname": "SpiralwatchGroupSpiral" if is_group else "SpiralwatchSessionSpiral",
            "severity": first.fault.severity,
            "agent": short(first.alert.agent or ""),
            "group" if is_group else "session_id": short(subject_of(first.alert), 512),
            "episode_id": short(first.alert.episode_id or first.id),
            "pattern": short(patterns_of(first.alert)),
        }
    link = _link(notice, console)
    annotations = {"summary": _title(notice), "description": _description(notice), "console_url": link}
    if notice.ends_unfixed:  # Alertmanager calls every end "resolved", so templates need another word.
        annotations["outcome"] = notice.occasion
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": _moment(min(notice.since, now)),
        "endsAt": _moment(now + _VALID_SECONDS if notice.firing else now),
    } | ({"generatorURL": link} if link else {})


def for_webhook(notice: Notice, console: str | None) -> Json:
    body: Json = {
        "id": notice.id,
        "kind": notice.kind,
        "status": "firing" if notice.firing or notice.ends_unfixed else "resolved",
        "severity": notice.spirals[0].fault.severity,
        "summary": _title(notice),
        "description": _description(notice),
        "console_url": _link(notice, console),
        "since": _moment(notice.since),
    }
    if not notice.storm:
        return body | {
            "alert": notice.spirals[0].alert.model_dump(mode="json"),
            "reason": notice.reason,
            "false_alarm": notice.occasion == "false_alarm",
        }
    still_open = notice.spirals if notice.firing else ()
    sessions = _sessions(notice) if notice.firing else []
    faults = Counter(spiral.fault for spiral in still_open).most_common(_LISTED)
    return body | {
        "reason": "expired" if notice.occasion == "expired" else None,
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
    agent = storm.agent if storm else "" if notice.kind == "group" else short(first.alert.agent or "")
    of_agent = f" of {agent}" if agent else ""
    session, sessions = _name(subject_of(first.alert)) + of_agent, _count(_sessions(notice)) + of_agent
    if notice.occasion == "dropped" or is_drop(first.alert):
        return f"Dropped: {sessions if storm and notice.firing else session} got no answer from an operator"
    if notice.occasion == "false_alarm":
        return f"False alarm: {session}"
    if not storm:
        is_silent = is_silence(first.alert)
        if notice.firing:
            state = "has gone silent" if is_silent else "is going round in circles"
            return f"{first.fault.severity.capitalize()}: {session} {state}"
        if notice.occasion == "expired":
            fate = "was never heard from again" if is_silent else "went quiet while stuck"
            return f"Expired: {session} {fate}"
        # A loop that was open before the silence still is.
        return f"{'Silence over' if is_silent else 'Resolved'}: {session}"
    if storm.failure == SILENT and notice.firing:
        return f"Storm: {sessions} {'have' if _sessions(notice)[1:] else 'has'} gone silent"
    cause = "various faults" if storm.is_assorted else ": ".join(filter(None, (storm.tool, storm.failure)))
    if not notice.firing:
        return f"{'Expired' if notice.occasion == 'expired' else 'Resolved'}: the storm{of_agent} on {cause}"
    return f"Storm: {sessions} stuck on {cause}"


def _description(notice: Notice) -> str:
    """Short enough for one of Slack's texts."""
    if notice.occasion == "dropped":
        return "This alert ends because the session is gone, and its halt or hold with it. Nothing was fixed."
    if notice.occasion == "expired":
        who = "at least one of its sessions" if notice.storm else f"the {notice.kind}"
        return f"This alert ends because {who} was dropped, idle or over the cap. That is no sign of a fix."
    if notice.occasion == "false_alarm":
        return "An operator has said that this was a false alarm. There was nothing to fix."
    if not notice.firing:
        return f"Cleared: {notice.reason}." if notice.reason else "Nothing clears this alert, so it lapsed."
    group = None if notice.storm else notice.spirals[0].alert.group
    if not notice.storm:
        alert = notice.spirals[0].alert
        lines = [short(alert.message, 800 if group else 1500), f"Patterns: {short(patterns_of(alert))}"]
        lines += [_members(group)] if group else []
    else:
        faults = Counter(spiral.fault for spiral in notice.spirals).most_common(_LISTED)
        lines = [short(f"{n:,} on {' / '.join(filter(None, fault[1:]))}", 350) for fault, n in faults]
        lines.append("Such as: " + ", ".join(short(name, 100) for name in _sessions(notice)[:_LISTED]))
    wasted = [spiral.alert.wasted for spiral in notice.spirals]
    steps, tokens = sum(waste.steps for waste in wasted), sum(waste.tokens for waste in wasted)
    if steps or group:  # whose runs may die before their first step
        cost = sum(waste.cost_usd for waste in wasted)
        unpriced = sum(waste.unpriced_tokens for waste in wasted)
        spent = [f"{steps:,} steps", f"{tokens:,} tokens" if tokens else "", describe_cost(cost, unpriced)]
        lines.append(
            f"Wasted{' in all' if group else ''} when first alerted: {', '.join(filter(None, spent))}"
        )
    # A command that had to be cut or escaped would address another group.
    if group and group.address.isprintable() and len(word := shlex.quote(group.address)) <= _LONGEST_COMMAND:
        lines.append(f"To halt it, and members that start later: spiralwatch control {word} halt")
    return "\n".join(lines)


def _members(group: GroupSummary) -> str:
    names = [short(member.session_id, 80) for member in group.members[:_MEMBERS_LISTED]]
    more = len(group.members) - len(names)
    return f"Members: {', '.join(names)}" + (f" and {more} more" if more else "")


def _name(subject: str) -> str:
    kind, name = kind_and_name(subject) if is_address(subject) else ("session", subject)
    return f"{kind} {short(name)}"


def _count(subjects: list[str]) -> str:
    nouns = Counter("group" if is_address(subject) else "session" for subject in subjects)
    return " and ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in nouns.items())


def _sessions(notice: Notice) -> list[str]:
    return list(dict.fromkeys(subject_of(spiral.alert) for spiral in notice.spirals))


def _link(notice: Notice, console: str | None) -> str | None:
    if not console:
        return None
    root, first = console.rstrip("/"), notice.spirals[0].alert
    if not notice.storm:
        return f"{root}/console/sessions/{quote(subject_of(first), safe='')}"
    if notice.storm.failure == SILENT:
        return f"{root}/?pattern={SILENT}"
    # A name that had to be shortened may stand for several agents.
    if notice.storm.agent == first.agent:
        return f"{root}/?agent={quote(notice.storm.agent, safe='')}"
    return f"{root}/"


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
