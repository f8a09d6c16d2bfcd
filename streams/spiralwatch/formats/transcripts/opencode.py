"""opencode: what `opencode export` and `opencode run --format json` print. Both hold the same parts."""

from spiralwatch.formats.coding_agents import opencode_outcome
from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.harness import hear
from spiralwatch.formats.transcripts.session import Role, Session
from spiralwatch.formats.transcripts.tokens import tokens
from spiralwatch.formats.transcripts.values import (
    Fields,
    fields_of,
    keyword_of,
    name_of,
    objects_in,
    sum_of,
    words_of,
)

_AGENT = "opencode"
_IDENTITY = ("type", "text", "callID", "tokens")


class OpencodeExport(Reader):
    name = "opencode export or database"
    spans_files = True

    @staticmethod
    def recognises(record: Fields) -> bool:
        return name_of(fields_of(record.get("info")).get("id")).startswith("ses") and "messages" in record

    def read(self, record: Fields) -> None:
        info = fields_of(record.get("info"))
        parent, own = name_of(info.get("parentID")), name_of(info.get("id"))
        session = self.session(parent, _AGENT, own) if parent else self.session(own, _AGENT)
        for message in objects_in(record.get("messages")):
            about = fields_of(message.get("info"))
            created = fields_of(about.get("time")).get("created")
            # A fork copies its parent's messages under new ids, and a session may be exported twice.
            parts = [
                part
                for number, part in enumerate(objects_in(message.get("parts")))
                if not self.history.is_copy(self.name, created, number, *map(part.get, _IDENTITY))
            ]
            if parts and keyword_of(about.get("role")) == "user":
                _read_prompt(session.at(created), parts, "agent" if parent else "user")
            elif parts:
                _read_reply(session.at(created), about, parts)
        session.finish()


def _read_prompt(session: Session, parts: list[Fields], asker: Role) -> None:
    if any(part.get("type") == "compaction" for part in parts):
        return  # It only asks for the summary, which may fail.
    own = [part for part in parts if not part.get("synthetic")]
    hear(session, words_of(own or parts), asker if own else "system")


def _read_reply(session: Session, about: Fields, parts: list[Fields]) -> None:
    kinds = [part.get("type") for part in parts]
    for part in parts:
        if part.get("type") == "step-finish":
            _spend(session, part, about.get("modelID"))
    text = words_of([part for part in parts if part.get("type") == "text"])
    if about.get("summary") is True:
        if not about.get("error"):
            session.summarised(text)
    elif "tool" in kinds or "reasoning" in kinds or "step-finish" not in kinds:
        session.say("assistant", text)
    else:
        session.reply(text)
    for part in parts:
        if part.get("type") == "tool":
            _read_call(session, part, about.get("id"))


class OpencodeRun(Reader):
    """It prints no prompt, no model and nothing of a subagent. A summary looks like any other reply."""

    name = "opencode run --format json"
    is_stream = True

    @staticmethod
    def recognises(record: Fields) -> bool:
        return "sessionID" in record and "type" in fields_of(record.get("part"))

    def read(self, record: Fields) -> None:
        session = self.session(record.get("sessionID"), _AGENT).at(record.get("timestamp"))
        part = fields_of(record.get("part"))
        if part.get("type") == "tool":
            _read_call(session, part, part.get("messageID"))
        elif part.get("type") == "step-finish":
            _spend(session, part, None)
        elif fields_of(part.get("metadata")).get("compaction_continue"):
            session.compacted()
        elif part.get("type") == "text":
            session.say("system" if part.get("synthetic") else "assistant", words_of(part))


def _read_call(session: Session, part: Fields, reply: object) -> None:
    state = fields_of(part.get("state"))
    session.call(part.get("callID"), part.get("tool"), state.get("input"), reply)
    if keyword_of(state.get("status")) in ("completed", "error"):
        outcome = opencode_outcome(part.get("tool"), state)
        session.at(fields_of(state.get("time")).get("end")).answer(part.get("callID"), *outcome)


def _spend(session: Session, step: Fields, model: object) -> None:
    used = fields_of(step.get("tokens"))
    cached, written = sum_of(used.get("cache"), "read"), sum_of(used.get("cache"), "write")
    prompt, total = sum_of(used, "input") + cached + written, sum_of(used, "total")
    # Versions differ in whether `output` holds the reasoning.
    output = total - prompt if total > prompt else sum_of(used, "output", "reasoning")
    session.spend(tokens(prompt, output, cached, written), sum_of(step, "cost"), model)
