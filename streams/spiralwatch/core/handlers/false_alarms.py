"""Takes back an alert that an operator says was false, whether its episode is open or long over."""

from spiralwatch.core import groups, wording
from spiralwatch.core.episode import Episode
from spiralwatch.core.report import Report
from spiralwatch.model.events import FALSE_ALARM, Control

_FIELDS = ("tool_episode", "iteration_episode", "silence", "group_episode")


def on_false_alarm(report: Report, event: Control) -> None:
    session, ladder = report.session, report.session.ladder
    episodes: dict[str, Episode] = {
        field: episode
        for field in _FIELDS
        if (episode := getattr(session, field)) and event.episode_id in (None, episode.id)
    }
    holds = [] if event.episode_id else ladder.held_for
    for field, episode in episodes.items():
        _take_back(report, field, episode)
    ladder.release(*holds)
    if episodes or holds:
        marked = [episode.id for episode in episodes.values()]
    elif (past := _take_back_past(report, event)) is not None:
        marked = past
    else:
        return
    standing = {"commitment_level": ladder.level, "constraints": ladder.standing_constraints()}
    details = {"by": event.by, "episode_ids": marked, "was_open": bool(episodes or holds)}
    report.confirm(FALSE_ALARM, wording.FALSE_ALARM, **details, **standing)


def after_the_run(report: Report, event: Control) -> None:
    """It starts no run, and is no answer for an agent to hear. It only tells those who keep the history."""
    report.cause = f"{report.session.id}\0{event.event_id}\0{event.episode_id}".encode()
    if (marked := _take_back_past(report, event)) is not None:
        details = {"command": FALSE_ALARM, "by": event.by, "episode_ids": marked, **report.note}
        report.advise(FALSE_ALARM, "none", wording.FALSE_ALARM, (), **details)


def _take_back(report: Report, field: str, episode: Episode) -> None:
    session = report.session
    if field == "group_episode":
        groups.take_back(report)
        return
    report.clear(episode, "operator", is_silence=field == "silence", is_false=True)
    setattr(session, field, None)
    patterns = episode.concern.patterns if episode.concern else []
    session.ladder.take_back(episode.levels_added, patterns)
    if field == "tool_episode":
        report.forget_actions()
    elif field == "iteration_episode":
        session.history = session.plug_ins = None
    if "BUDGET" in patterns:
        session.grant_budget()


def _take_back_past(report: Report, event: Control) -> list[str] | None:
    """The named episode, which the session may have forgotten, or else its latest alert. None if refused."""
    session = report.session
    past = next((one for one in reversed(session.past) if event.episode_id in (None, one.id)), None)
    if past:
        session.past = tuple(one for one in session.past if one is not past)
        session.ladder.take_back(past.levels, [])
    elif not event.episode_id:
        report.refuse(FALSE_ALARM, "The session has no alert to take back; name an earlier one's episode.")
        return None
    return [name] if (name := event.episode_id or (past and past.id)) else []
