"""mini-swe-agent's trajectories: a chat in which, after the task, the user is the shell."""

import re

from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.responses import is_output
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import tokens_in, within_total
from spiralwatch.formats.transcripts.values import (
    Fields,
    fields_of,
    keyword_of,
    name_of,
    objects_in,
    sum_of,
    unpacked,
    words_of,
)

_COMMAND = re.compile(
    r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)(?:\n```|\Z)"
    r"|<mswea_bash_command>(.*?)(?:</mswea_bash_command>|\Z)",
    re.DOTALL,
)
_RETURN_CODE = re.compile(
    r"(?P<exception><exception>.*?</exception>\s*)?<returncode>(?P<code>-?\d{1,10})</returncode>\s*",
    re.DOTALL,
)
_PERSONS_OPENINGS = (
    "Interrupted by user",
    "The user added a new task",
    "Command not executed. The user",
    "Commands not executed. ",
    "User command:",
)


class MiniSweAgent(Reader):
    name = "mini-swe-agent trajectory"

    @staticmethod
    def recognises(record: Fields) -> bool:
        is_named = name_of(record.get("trajectory_format")).startswith("mini-swe-agent")
        return is_named or "mini_version" in fields_of(record.get("info"))

    def read(self, record: Fields) -> None:
        session = self.new_run(None, "mini-swe-agent")
        read_shell_chat(session, objects_in(record.get("messages")), fields_of(record.get("info")))


def is_shell_chat(messages: list[Fields]) -> bool:
    """The first versions saved the bare list of messages."""
    return any(
        (keyword_of(message.get("role")) == "user" and _RETURN_CODE.match(words_of(message.get("content"))))
        or (
            keyword_of(message.get("role")) == "assistant"
            and "```mswea_bash_command" in words_of(message.get("content"))
        )
        for message in messages
    )


def read_shell_chat(session: Session, messages: list[Fields], info: Fields) -> None:
    has_begun = is_running = False
    total, charged = sum_of(info.get("model_stats"), "instance_cost"), 0.0
    for number, message in enumerate(messages, 1):
        extra, role = fields_of(message.get("extra")), keyword_of(message.get("role"))
        text = words_of(message.get("content") or message.get("output"))
        session.at(extra.get("timestamp"))
        if role == "user" and (not has_begun or text.startswith(_PERSONS_OPENINGS)):
            session.say("user", text)
        elif role == "assistant" or "actions" in extra:
            session.stop_waiting()
            charged += _spend(session, message, has_total=bool(total))
            has_begun, is_running = True, _read_reply(session, message, text, number)
        elif role == "tool" or is_output(message):
            session.answer(message.get("tool_call_id") or message.get("call_id"), *_outcome(text))
        elif role == "user" and is_running and "interrupt_type" not in extra:
            session.answer(None, *_outcome(text))
        elif role == "user":
            session.say("system", text)
    session.spend(cost=max(0, round(total - charged, 9)))
    session.finish(info.get("exit_status"))


def _spend(session: Session, message: Fields, *, has_total: bool) -> float:
    """Returns what the reply will be charged."""
    extra = fields_of(message.get("extra"))
    response = fields_of(extra.get("response", message))
    used, model = tokens_in(response.get("usage")), name_of(response.get("model"))
    cost = sum_of(extra, "cost") or sum_of(response.get("usage"), "cost")
    used, charged = within_total(used, model) if has_total and not cost else (used, cost)
    session.spend(used, cost, model)
    return charged


def _read_reply(session: Session, message: Fields, text: str, number: int) -> bool:
    """Returns whether the reply ran anything."""
    extra = fields_of(message.get("extra"))
    actions = objects_in(extra.get("actions")) or [
        fields_of(unpacked(fields_of(call.get("function")).get("arguments")))
        | {"tool_call_id": call.get("id")}
        for call in objects_in(message.get("tool_calls"))
    ]
    # A reply with several blocks is refused, and none of them runs.
    if not actions and len(blocks := _COMMAND.findall(text)) == 1:
        actions = [{"command": "".join(blocks[0]).strip()}]
    for action in actions:
        session.call(action.get("tool_call_id"), "bash", {"command": action.get("command")}, number)
    if not actions:
        session.reply(text)
    return bool(actions)


def _outcome(text: str) -> tuple[object, bool | None]:
    if header := _RETURN_CODE.match(text):
        output = text[header.end() :].rstrip().removeprefix("<output>\n").removesuffix("</output>")
        return (header["exception"] or "") + output, int(header["code"]) == 0
    if "returncode" in (fields := fields_of(unpacked(text))):
        return fields.get("output", fields), fields["returncode"] == 0
    return text, None
