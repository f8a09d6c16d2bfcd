"""OpenHands events: V0's actions and observations, and those of the V1 SDK."""

from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.harness import hear
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import tokens_in
from spiralwatch.formats.transcripts.values import (
    Fields,
    fields_of,
    name_of,
    objects_in,
    result_of,
    sum_of,
    words_of,
)

_LISTS = ("history", "events", "trajectory", "items")
_NOT_CALLS = ("message", "system", "recall", "change_agent_state", "null")
# The model's remarks on a call, which differ when the call does not.
_REMARKS = ("thought", "kind", "security_risk", "summary", "confirmation_state")


class OpenHands(Reader):
    name = "OpenHands events"

    @staticmethod
    def recognises(record: Fields) -> bool:
        return _is_event(record) or bool(_events_in(record))

    @classmethod
    def is_whole_run(cls, record: Fields) -> bool:
        return bool(_events_in(record))

    def read(self, record: Fields) -> None:
        if events := _events_in(record):
            session = self.new_run(None, "openhands")
            for event in events:
                _read_event(session, event)
            session.finish()
        else:
            _read_event(self.session(None, "openhands"), record)


def _is_event(record: Fields) -> bool:
    has_type = any(isinstance(record.get(key), str) for key in ("kind", "action", "observation"))
    return has_type and record.get("source") in ("agent", "user", "environment")


def _events_in(record: Fields) -> list[Fields]:
    for key in _LISTS:
        items = record.get(key)
        if isinstance(items, list):  # Old evaluations hold pairs of an action and its observation.
            events = objects_in(
                [part for item in items for part in (item if isinstance(item, list) else [item])]
            )
            if any(map(_is_event, events[:5])):
                return events
    return []


def _read_event(session: Session, event: Fields) -> None:
    session.at(event.get("timestamp"))
    (_read_v1 if "kind" in event else _read_v0)(session, event)


def _read_v0(session: Session, event: Fields) -> None:
    action, args = event.get("action"), fields_of(event.get("args"))
    metadata = fields_of(event.get("tool_call_metadata"))
    response = fields_of(metadata.get("model_response"))
    _spend(session, "agent", event.get("llm_metrics"), response.get("model"))
    if action == "message":
        _say(session, event, words_of(args.get("content") or event.get("message")))
    elif action == "condensation":
        session.compacted(words_of(args.get("summary")))
    elif event.get("observation") == "condense":  # before there was an action for it
        session.compacted(words_of(event.get("content")))
    elif action == "condensation_request":
        return  # The condensation that follows is the step.
    elif action and action not in _NOT_CALLS and event.get("source") == "agent":
        tool = metadata.get("function_name") or action
        session.call(event.get("id"), tool, _arguments(args), response.get("id"))
        if action == "finish":
            session.answer(event.get("id"), None)
    elif event.get("observation") not in (None, "null", "agent_state_changed", "recall"):
        extras = fields_of(event.get("extras"))
        success = False if event["observation"] == "error" else _exited_well(extras)
        session.answer(event.get("cause"), event.get("content"), success)


def _read_v1(session: Session, event: Fields) -> None:
    call_id = event.get("tool_call_id")
    match event["kind"]:
        case "MessageEvent":
            _say(session, event, words_of(fields_of(event.get("llm_message")).get("content")))
        case "Condensation":
            session.compacted(words_of(event.get("summary")))
        case "ActionEvent":
            action = fields_of(event.get("action"))  # There is none when the arguments were not valid.
            args = _arguments(action) if action else fields_of(event.get("tool_call")).get("arguments")
            session.call(call_id, event.get("tool_name"), args, event.get("llm_response_id"))
        case "ObservationEvent":
            seen = fields_of(event.get("observation"))
            success = False if seen.get("is_error") else _exited_well(seen)
            session.answer(call_id, result_of(seen.get("content", seen.get("output", seen))), success)
        case "AgentErrorEvent" | "UserRejectObservation":
            session.answer(call_id, event.get("error") or event.get("rejection_reason"), False)
        case "ConversationStateUpdateEvent":
            for purpose, metrics in fields_of(fields_of(event.get("value")).get("usage_to_metrics")).items():
                _spend(session, purpose, metrics, fields_of(metrics).get("model_name"))


def _say(session: Session, event: Fields, text: str) -> None:
    if event.get("source") == "agent":
        session.reply(text)
    else:
        hear(session, text, "user" if event.get("source") == "user" else "system")


def _arguments(action: Fields) -> Fields:
    # In a call to `think`, the thought is all there is.
    return {name: value for name, value in action.items() if name not in _REMARKS} or action


def _exited_well(fields: Fields) -> bool | None:
    code = name_of(fields.get("exit_code", fields_of(fields.get("metadata")).get("exit_code")))
    return None if code in ("", "-1") else code == "0"  # -1 is a command that still runs.


def _spend(session: Session, purpose: str, metrics: object, model: object) -> None:
    used = session.new_tokens(purpose, tokens_in(fields_of(metrics).get("accumulated_token_usage")))
    session.spend(used, session.growth(purpose, sum_of(metrics, "accumulated_cost")), model)
