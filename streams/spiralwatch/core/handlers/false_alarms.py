"""Takes back an alert that an operator says was false, whether its episode is open or long over."""

from spiralwatch.core import groups, wording
from spiralwatch.core.context import EventContext
from spiralwatch.core.episode import Episode, PastEpisode
from spiralwatch.model.events import FALSE_ALARM, Control

_FIELDS = {
    "steps": "tool_episode",
    "iterations": "iteration_episode",
    "silence": "silence",
    "group": "group_episode",
}


class RelayedFalseAlarm(Control):
    """The fleet's answer, for a guard, which may know the same episodes by other ids."""

    kinds: list[str]
    """What the fleet had open and took back."""


def on_false_alarm(context: EventContext, event: Control) -> None:
    session, ladder = context.session, context.session.ladder
    relayed = event.kinds if isinstance(event, RelayedFalseAlarm) else ()
    episodes: dict[str, Episode] = {
        kind: episode
        for kind, field in _FIELDS.items()
        if (episode := getattr(session, field))
        and (kind in relayed or event.episode_id in (None, episode.id))
    }
    holds = ladder.held_for if "hold" in relayed or not event.episode_id else []
    for kind, episode in episodes.items():
        _take_back(context, _FIELDS[kind], episode)
    ladder.release(*holds)
    if kinds := [*episodes, *(["hold"] if holds else [])]:
        marked = [episode.id for episode in episodes.values()]
    elif (past := _take_back_past(context, event)) is not None:
        marked = past
    else:
        return
    is_known = kinds or any(event.episode_id in (None, one.id) for one in session.past)
    message = wording.FALSE_ALARM if is_known else wording.FALSE_ALARM_OF_LONG_AGO
    standing = {"commitment_level": ladder.level, "constraints": ladder.standing_constraints()}
    details = {"by": event.by, "episode_ids": marked, "was_open": bool(kinds), "kinds": kinds}
    context.confirm(FALSE_ALARM, message, **details, **standing)


def after_the_run(context: EventContext, event: Control) -> None:
    """It starts no run, and is no answer for an agent to hear. It only tells those who keep the history."""
    context.id_seed = f"{context.session.id}\0{event.event_id}\0{event.episode_id}".encode()
    if (marked := _take_back_past(context, event)) is not None:
        details = {"command": FALSE_ALARM, "by": event.by, "episode_ids": marked, **context.note}
        context.advise(FALSE_ALARM, "none", wording.FALSE_ALARM, (), **details)


def _take_back(context: EventContext, field: str, episode: Episode) -> None:
    session = context.session
    if field == "group_episode":
        groups.take_back(context)
        return
    context.clear(episode, "operator", is_silence=field == "silence", is_false=True)
    setattr(session, field, None)
    patterns = episode.concern.patterns if episode.concern else []
    session.ladder.take_back(episode.levels_added, patterns)
    if field == "tool_episode":
        context.forget_actions()
    elif field == "iteration_episode":
        session.history = session.plug_ins = None
    if "BUDGET" in patterns:
        session.grant_budget()


def _take_back_past(context: EventContext, event: Control) -> list[str] | None:
    """The named episode, which the session may have forgotten, or else its latest alert. None if refused."""
    session = context.session
    past = next((one for one in reversed(session.past) if event.episode_id in (None, one.id)), None)
    if past:
        # It stays the latest, or the same command sent again would take back the alert before it.
        session.past = tuple(PastEpisode(past.id, 0) if one is past else one for one in session.past)
        session.ladder.take_back(past.levels, [])
    elif not event.episode_id:
        context.refuse(FALSE_ALARM, "The session has no alert to take back; name an earlier one's episode.")
        return None
    return [name] if (name := event.episode_id or (past and past.id)) else []
