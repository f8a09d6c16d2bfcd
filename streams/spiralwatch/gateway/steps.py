"""Reads the newest step of a conversation as the fields of events.

A step is seen only when the next request brings it. So an agent's last words are never seen, nor is the call
just before a compaction in opencode.
"""

from spiralwatch.formats.transcripts.harness import hear, speaker
from spiralwatch.formats.transcripts.openai_chat import read_message
from spiralwatch.formats.transcripts.session import Role, Session
from spiralwatch.formats.transcripts.values import Fields, digest, objects_in, words_of
from spiralwatch.gateway.history import has_results, is_from_model, unique_call_ids, words_beside_results
from spiralwatch.gateway.wire import GatewayStep
from spiralwatch.hooks.shorten import shorten_payload
from spiralwatch.model.api import MAX_BATCH_EVENTS
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.text.secrets import Masker

# With these an agent asks its model for a summary, beside the conversation.
_SIDE_PROMPTS = ("CRITICAL: Respond with TEXT ONLY", "You are performing a CONTEXT CHECKPOINT COMPACTION")


def is_side_request(step: GatewayStep) -> bool:
    """For a title, a summary or the like. Its prompt is nobody's turn, and it takes no warning."""
    last = next((message for message in reversed(step.messages) if message.get("role") != "system"), {})
    parts = objects_in(last.get("content")) or [{"text": last.get("content")}]
    if last.get("role") == "user" and any(words_of(part).startswith(_SIDE_PROMPTS) for part in parts):
        return True
    return not (step.offers_tools or has_results(last))


def read_step(step: GatewayStep, asker: Role, conversation: str, mask: Masker) -> list[Fields]:
    """`asker` is who gives this agent its tasks. `conversation` is the agent's own id for it, if it has one.

    An event's id rests on the request alone, so a retry counts once whichever process it reaches.
    """
    parts = (message.get(name) for message in step.messages for name in ("tool_calls", "content"))
    if sum(len(part) for part in parts if isinstance(part, list)) > MAX_BATCH_EVENTS:
        raise InvalidEvent("too_large", f"holds over {MAX_BATCH_EVENTS:,} calls and blocks", "step")
    out: list[Fields] = []
    session = Session("", None, out)
    # A unique call keeps its place when the messages before it are dropped.
    call_id = next(unique_call_ids(step.messages), None)
    place = call_id or digest(conversation, step.position, step.recent_calls[:1], step.previous_reply)
    has_calls = any(map(has_results, step.messages))
    for message in step.messages:
        if is_from_model(message) or has_results(message):
            read_message(session, message, 1)
        elif message.get("role") == "user" and not has_calls:
            hear(session, words_of(message.get("content")), asker)
    if asker == "user" and (words := _interruption(step)):
        session.say("user", words)
    session.finish()
    is_aside = is_side_request(step)
    return [
        _cleaned(fields, mask)
        | {"event_id": digest(place, fields["event_id"])}
        | ({"batch_id": digest(place)} if fields.get("batch_id") else {})
        for fields in out
        if fields["type"] == "tool_action" or not is_aside
    ]


def read_summary(summary: str, mask: Masker) -> Fields:
    fields = {"type": "message", "role": "system", "text": summary, "compaction": True}
    return _cleaned(fields, mask) | {"event_id": digest(summary)}


def _interruption(step: GatewayStep) -> str:
    """A person's words beside results. What comes there at one step after another is a harness's."""
    words = words_beside_results(step.messages)
    return words if _is_person(words) and not _is_person(step.earlier_words) else ""


def _is_person(words: str) -> bool:
    return bool(words.strip()) and speaker(words) == "user"


def _cleaned(fields: Fields, mask: Masker) -> Fields:
    content = {"tool_input": fields.get("args"), "result": fields.get("result"), "text": fields.get("text")}
    args, result, text = map(mask, shorten_payload(content).values())
    return fields | {"args": args, "result": result, "text": text}
