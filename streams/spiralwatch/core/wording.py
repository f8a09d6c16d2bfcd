"""The fixed sentences of signals. They are factual, since they go into agents' prompts."""

from spiralwatch.model.events import Answer
from spiralwatch.model.groups import kind_and_name
from spiralwatch.model.signals import Action, ClearReason
from spiralwatch.model.status import Phase

LOOP_SUGGESTION = (
    "Ways forward: try a different approach, finish if the task is really done, or give up and say why."
)
FAILURE_SUGGESTION = (
    "Ways forward: try a different approach, read the error closely, "
    "finish if the task is really done, or give up and say why."
)
BLAMELESS_SUGGESTION = (
    "The fault seems to lie with the service. Ways forward: back off, do other work, or report it."
)
PLAIN_CONSTRAINT = "Try a different approach."
HALTED = "An operator has halted this session."
HELD = "This session broke its pipeline's plan, and waits for an operator to answer."

RATIONALES: dict[Action, str] = {
    "continue": "No pattern holds.",
    "constrain": "The agent may get out by itself if it keeps to the constraints.",
    "escalate": "The agent is unlikely to get out by itself; a person should decide.",
    "force_complete": "Further work is unlikely to help; the work should be taken as it stands.",
    "halt": "No further work is wanted until an operator answers.",
}
CLEARED: dict[ClearReason, str] = {
    "recovered": "The spiral is over: the agent is making progress again.",
    "user_turn": "The spiral is over: a person has started a new turn.",
    "operator": "The spiral is over: an operator has answered.",
    "ended": "The spiral is over: the session has ended.",
    "expired": "The session was dropped, idle or over the cap, with this spiral unresolved.",
}
SILENCE_CLEARED: dict[ClearReason, str] = {
    "recovered": "The silence is over: the session has been heard from.",
    "operator": "The silence is over: an operator has answered.",
    "ended": "The silence is over: the session has ended.",
    "expired": "The session was dropped, idle or over the cap, and was never heard from again.",
}
GROUP_CLEARED: dict[ClearReason, str] = {
    "recovered": "The spiral is over: the group is making progress again.",
    "ended": "The spiral is over: its sessions have ended.",
    "expired": "The group was dropped, idle or over the cap, with this spiral unresolved.",
}
FALSE_ALARM = "An operator has said that the alert was a false alarm. It no longer counts."
FALSE_ALARM_OF_LONG_AGO = (
    "An operator has said that an episode was a false alarm. It is none of this run's recent ones, "
    "so nothing changes here."
)
FOR_A_PERSON = "No one agent can mend this; a person should look."
DROPPED: dict[Phase, str] = {
    "halted": "This session was dropped while an operator's halt stood.",
    "held": "This session was dropped while it was held for breaking its pipeline's plan.",
    "awaiting_approval": "This session was dropped while a checkpoint waited on approval.",
}
AFTER_A_DROP = "Nothing was resolved. If the agent comes back under this id, nothing holds it any more."
ANSWERED: dict[Answer, str] = {
    "continue": "An operator has said to continue. Earlier constraints still hold.",
    "accept": "An operator has accepted the current item as it stands, so that item is over.",
    "skip": "An operator has skipped the current item, so that item is over.",
    "halt": f"{HALTED} No further work is wanted until an operator says to continue.",
}
GROUP_HALTED = "An operator has halted this group, and any session that joins it."
GROUP_ANSWERED = "An operator has answered this group, so its evidence and its limits start afresh."


SOME_FORGOTTEN = "It has more members than it remembers. The others hear of this when they next report."


def halted_with(group: str | None) -> str:
    if group is None:
        return HALTED
    if kind_and_name(group)[0] == "task":
        return "Runs of this task are stopped until an operator answers."
    return "An operator has halted this session's group."
