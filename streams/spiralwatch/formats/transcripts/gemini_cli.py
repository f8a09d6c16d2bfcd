"""Gemini CLI: the chats that it saves, and what `--output-format stream-json` prints."""

from pathlib import Path

from spiralwatch.formats.coding_agents import GEMINI_SHELL, Outcome, gemini_outcome, without_hook_context
from spiralwatch.formats.transcripts.base import History, Reader
from spiralwatch.formats.transcripts.harness import hear
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import tokens
from spiralwatch.formats.transcripts.values import (
    Fields,
    digest,
    fields_of,
    keyword_of,
    name_of,
    objects_in,
    sum_of,
    words_of,
)
from spiralwatch.model.events import Event

_AGENT = "gemini-cli"
_ENDED = ("success", "error", "cancelled")
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_OWN_PROMPT = "Please continue."
_SILENT_FAILURES = ("Command exited with code", "Command terminated by signal", "Command failed:")


class GeminiChat(Reader):
    """A log in which a message is written again whenever it changes. Older versions saved one document."""

    name = "Gemini CLI chat"
    spans_files = True

    def __init__(self, path: str, first: Fields, history: History) -> None:
        super().__init__(path, first, history)
        self._folder = Path(path).parent.name
        self._prompt: Fields | None = None  # Held, since only the next message shows whether it is a summary.
        self._is_copying = False
        self._read_header(first)

    @staticmethod
    def recognises(record: Fields) -> bool:
        return "sessionId" in record and "projectHash" in record

    def read(self, record: Fields) -> None:
        if self.recognises(record):
            self._read_prompt()
            self._read_header(record)
            for message in objects_in(record.get("messages")):
                self._read_message(message)
        elif "$patch" in record:  # It changes what the model will remember, not what happened.
            self._is_copying = False
        elif "id" in record:
            self._read_message(record)

    def finish(self) -> list[Event]:
        self._read_prompt()
        return super().finish()

    def _read_header(self, header: Fields) -> None:
        own = name_of(header["sessionId"])
        self._is_subagent = header.get("kind") == "subagent"
        # A subagent's chat is kept in a folder that is named after its parent.
        has_parent = self._is_subagent and self._folder not in ("", "chats")
        self._session = self.session(self._folder, _AGENT, own) if has_parent else self.session(own, _AGENT)

    def _read_message(self, message: Fields) -> None:
        text = words_of(message.get("content"))
        if message.get("type") == "user":
            is_result = any("functionResponse" in part for part in objects_in(message.get("content")))
            if not is_result and self._is_new(message, "words") and not self._is_copying:
                self._read_prompt()
                self._prompt = message
        elif message.get("type") != "gemini":
            return
        elif text == _AFTER_A_SUMMARY:
            if summary := self._prompt:
                self._session.at(summary.get("timestamp")).summarised(words_of(summary.get("content")))
            self._prompt, self._is_copying = None, True  # The turns that are kept follow, under new ids.
        elif message.get("model") or not isinstance(message.get("content"), list):  # or the CLI made it up
            self._read_prompt()
            self._is_copying = False
            self._read_reply(message, text)

    def _read_prompt(self) -> None:
        if message := self._prompt:
            self._prompt, text = None, words_of(message.get("content"))
            session = self._session.at(message.get("timestamp"))
            hear(session, text, "system" if text == _OWN_PROMPT else "agent" if self._is_subagent else "user")

    def _read_reply(self, message: Fields, text: str) -> None:
        session = self._session.at(message.get("timestamp"))
        if (used := message.get("tokens")) and self._is_new(message, "tokens"):
            prompt, output = sum_of(used, "input", "tool"), sum_of(used, "output", "thoughts")
            counts = tokens(prompt, output, sum_of(used, "cached"), total=sum_of(used, "total"))
            session.spend(counts, model=message.get("model"))
        if self._is_new(message, "words"):
            session.say("assistant", text)
            if not (text.strip() or message.get("thoughts")):
                session.say_nothing()
        for number, call in enumerate(objects_in(message.get("toolCalls"))):
            call_id = f"{name_of(message.get('id'))}/{number}"
            if self._is_new(message, number):
                session.call(call_id, call.get("name"), call.get("args"), message.get("id"))
            if keyword_of(call.get("status")) in _ENDED:
                session.at(call.get("timestamp")).answer(call_id, *_outcome(call))

    def _is_new(self, message: Fields, part: object) -> bool:
        """This holds across files too: to resume a chat in the older layout is to copy it."""
        return not self.history.is_copy(
            self.name, name_of(message.get("id")), name_of(message.get("timestamp")), part
        )


def _outcome(call: Fields) -> Outcome:
    result = call.get("result")
    parts = objects_in(result if isinstance(result, list) else [result])
    answers = [fields_of(part["functionResponse"]) for part in parts if "functionResponse" in part]
    # Older versions gave each call the results of its whole batch.
    answer = next((answer for answer in answers if answer.get("id") == call.get("id")), {})
    response = fields_of((answer or next(iter(answers), {})).get("response"))
    output, success = gemini_outcome(call.get("name"), response.get("output"), response.get("error"))
    if media := [
        part["inlineData"] for part in (*parts, *objects_in(answer.get("parts"))) if "inlineData" in part
    ]:
        output = f"{output}\n[image {digest(media)}]"
    return Outcome(output, success and keyword_of(call["status"]) == "success")


class GeminiStream(Reader):
    """It prints what a person would be shown of each result, which is often less than the model got.

    It prints nothing of subagents' calls or of compactions.
    """

    name = "Gemini CLI stream-json"
    is_stream = True

    def __init__(self, path: str, first: Fields, history: History) -> None:
        super().__init__(path, first, history)
        self._session = self.session(first.get("session_id"), _AGENT)
        self._words: list[str] = []
        self._tools: dict[str, object] = {}
        self._batch = 0

    @staticmethod
    def recognises(record: Fields) -> bool:
        if record.get("type") == "init":
            return "session_id" in record and "model" in record
        return record.get("type") == "tool_use" and {"tool_name", "tool_id", "parameters"} <= record.keys()

    def read(self, record: Fields) -> None:
        if keyword_of(record.get("role")) == "assistant":
            self._words.append(words_of(record.get("content")))
            return
        self._end_words()
        session, call_id = self._session.at(record.get("timestamp")), name_of(record.get("tool_id"))
        match record.get("type"):
            case "init":
                self._session = self.session(record.get("session_id"), _AGENT)
            case "message":
                hear(session, words_of(record.get("content")))
            case "tool_use":
                self._tools[call_id] = record.get("tool_name")
                session.call(call_id, record.get("tool_name"), record.get("parameters"), self._batch)
            case "tool_result":
                self._batch += 1
                session.answer(call_id, *_shown_outcome(self._tools.pop(call_id, None), record))
            case "result":
                _spend_totals(session, fields_of(record.get("stats")))
                session.finish()

    def finish(self) -> list[Event]:
        self._end_words()
        return super().finish()

    def _end_words(self) -> None:
        self._session.say("assistant", "".join(self._words))
        self._words.clear()


def _shown_outcome(tool: object, record: Fields) -> Outcome:
    shown = words_of(record.get("output"))
    if keyword_of(record.get("status")) == "error":
        error = words_of(fields_of(record.get("error")).get("message", shown))
        return Outcome(without_hook_context(error), False)
    if tool != GEMINI_SHELL:
        return Outcome(shown or None, True)  # Nothing is shown of a file that was read.
    # The exit code is shown only in place of an empty output.
    return Outcome(shown, False if shown.startswith(_SILENT_FAILURES) else None)


def _spend_totals(session: Session, stats: Fields) -> None:
    for model, used in (fields_of(stats.get("models")) or {"": stats}).items():
        prompt, total = sum_of(used, "input_tokens"), sum_of(used, "total_tokens")
        output = max(sum_of(used, "output_tokens"), total - prompt)  # Only the total counts thoughts.
        session.spend(tokens(prompt, output, sum_of(used, "cached")), model=model)
