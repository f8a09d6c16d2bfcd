"""OpenAI chat messages: a bare list, one a line, or a list inside each record."""

from itertools import dropwhile

from spiralwatch.formats.coding_agents import any_call, codex_outcome
from spiralwatch.formats.transcripts.base import History, Malformed, Reader
from spiralwatch.formats.transcripts.harness import hear
from spiralwatch.formats.transcripts.mini_swe_agent import is_shell_chat, read_shell_chat
from spiralwatch.formats.transcripts.responses import is_call, is_output, read_call, read_output
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import Tokens, tokens_in
from spiralwatch.formats.transcripts.values import (
    Fields,
    fields_of,
    is_blank,
    keyword_of,
    objects_in,
    result_of,
    unpacked,
    words_of,
)
from spiralwatch.model.events import Event

_LISTS = ("messages", "traj", "trajectory", "conversation", "history", "input")


class OpenAiChat(Reader):
    name = "OpenAI chat messages"

    def __init__(self, path: str, first: Fields, history: History) -> None:
        super().__init__(path, first, history)
        # Held to the end of their list, since only later ones show whether the user is a shell.
        self._loose: list[Fields] = []

    @staticmethod
    def recognises(record: Fields) -> bool:
        return _is_message(record) or bool(_messages_in(record))

    @classmethod
    def is_whole_run(cls, record: Fields) -> bool:
        return bool(_messages_in(record))

    def read(self, record: Fields) -> None:
        if messages := _messages_in(record):
            self._read_chat(record.get("session_id") or record.get("conversation_id"), messages, record)
        elif record.get("type") in ("tool_use", "tool_call", "tool_action"):
            # Other logs hold messages like these. To pass over their calls would be to call them healthy.
            raise Malformed(f"unknown format; a {record['type']} record is not an OpenAI chat message")
        else:
            self._loose.append(record)

    def end_array(self) -> None:
        messages, self._loose = self._loose, []
        if messages:
            self._read_chat(None, messages, {})

    def finish(self) -> list[Event]:
        self.end_array()
        return []

    def _read_chat(self, given_id: object, messages: list[Fields], record: Fields) -> None:
        if is_shell_chat(messages):
            read_shell_chat(self.new_run(given_id, "mini-swe-agent"), messages, fields_of(record.get("info")))
            return
        session, batch = self.new_run(given_id, None), 0
        # The instructions at the top are no step.
        for message in dropwhile(_is_from_system, messages):
            batch += not is_call(message)
            read_message(session.at(message.get("timestamp")), message, batch, record.get("model"))
        counted = sum((tokens_in(message.get("usage")) for message in messages), Tokens())
        session.spend(tokens_in(record.get("usage")) - counted, model=record.get("model"))
        session.finish()


def _is_message(record: Fields) -> bool:
    has_role = keyword_of(record.get("role")) in (
        "system",
        "developer",
        "user",
        "assistant",
        "tool",
        "function",
    )
    return has_role and any(key in record for key in ("content", "tool_calls", "function_call"))


def _is_from_system(message: Fields) -> bool:
    return keyword_of(message.get("role")) in ("system", "developer")


def _messages_in(record: Fields) -> list[Fields]:
    lists = (objects_in(record.get(key)) for key in _LISTS)
    return next((messages for messages in lists if any(map(_is_message, messages[:5]))), [])


def read_message(session: Session, message: Fields, batch: int, model: object = None) -> None:
    role, content = keyword_of(message.get("role")), message.get("content")
    # Gateways to Anthropic's models leave its blocks in the messages.
    results = [block for block in objects_in(content) if block.get("type") == "tool_result"]
    if is_call(message):
        read_call(session, message, batch, any_call)
    elif is_output(message):
        session.answer(message.get("call_id"), *codex_outcome(read_output(message)))
    elif role in ("tool", "function"):
        session.answer(message.get("tool_call_id"), result_of(content))
    elif results:
        for block in results:
            success = False if block.get("is_error") else None
            session.answer(block.get("tool_use_id"), result_of(block.get("content")), success)
    elif role == "user":
        hear(session, words_of(content))
    elif role == "assistant":
        session.stop_waiting()
        session.spend(tokens_in(message.get("usage")), model=message.get("model") or model)
        _read_reply(session, message, batch)
    elif message.get("type") == "compaction":
        session.compacted()
    elif _is_from_system(message):
        hear(session, words_of(content), "system")


def _read_reply(session: Session, message: Fields, batch: int) -> None:
    content = message.get("content")
    for block in objects_in(content):
        if block.get("type") == "compaction":
            session.summarised(words_of(block.get("content")))
    session.say("assistant", words_of(content))
    blocks = [block for block in objects_in(content) if block.get("type") == "tool_use"]
    calls = objects_in(message.get("tool_calls")) or objects_in([message.get("function_call")]) or blocks
    for call in calls:
        function = fields_of(call.get("function") or call.get("custom") or call)
        args = next((function[key] for key in ("arguments", "input", "args") if key in function), None)
        session.call(call.get("id"), function.get("name"), unpacked(args), batch)
    if not calls and is_blank(content):
        # In the Responses API, a message is one item of a reply.
        session.say_nothing(is_new_reply=message.get("type") != "message")
