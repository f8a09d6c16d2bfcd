"""The history that browser-use saves. A step shows the page as it was before its actions."""

import re
from itertools import zip_longest

from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import tokens
from spiralwatch.formats.transcripts.values import Fields, digest, fields_of, objects_in, sum_of, words_of

_ELEMENT_NUMBER = re.compile(r"\*?\[\d+\](?=<)")  # They change whenever a page is drawn again.
_NO_SUCH_ELEMENT = re.compile(r"Element index \d+ not available")  # It is not marked as an error.


class BrowserUse(Reader):
    name = "browser-use history"

    @staticmethod
    def recognises(record: Fields) -> bool:
        return any(
            "model_output" in step and "result" in step for step in objects_in(record.get("history"))[:1]
        )

    def read(self, record: Fields) -> None:
        session, steps = self.new_run(None, "browser-use"), objects_in(record.get("history"))
        task, results = "", []
        for number, (step, following) in enumerate(zip_longest(steps, steps[1:]), 1):
            metadata, results = fields_of(step.get("metadata")), objects_in(step.get("result"))
            session.at(metadata.get("step_end_time"))
            if (asked := _section(step, "user_request")) and asked != task:
                session.say("user", task := asked)
            session.spend(tokens(sum_of(metadata, "input_tokens"), 0))  # Only old versions count them.
            if actions := objects_in(fields_of(step.get("model_output")).get("action")):
                _read_actions(session, step, actions[: len(results)], _page(following or {}), number)
            else:  # The model could not be asked, or its reply could not be used.
                session.say("system", words_of([result.get("error") for result in results]))
        last = results[-1] if results else {}
        session.finish(
            ("failure" if last.get("success") is False else "done") if last.get("is_done") else None
        )


def _read_actions(session: Session, step: Fields, actions: list[Fields], page: str, batch: int) -> None:
    """Actions after one that failed or changed the page never ran, and have no result."""
    elements = fields_of(step.get("state")).get("interacted_element")
    results = objects_in(step.get("result"))
    for index, action in enumerate(actions):
        tool, args = next(((name, args) for name, args in action.items() if args is not None), (None, None))
        element = fields_of(elements[index]) if isinstance(elements, list) and index < len(elements) else {}
        if "index" in fields_of(args) and (place := element.get("x_path") or element.get("xpath")):
            args = {"element": place} | {
                name: value for name, value in fields_of(args).items() if name != "index"
            }
        result = results[index]
        said = words_of(
            result.get("error") or result.get("extracted_content") or result.get("long_term_memory")
        )
        has_failed = bool(result.get("error") or _NO_SUCH_ELEMENT.match(said))
        # A click on "next" says the same each time. Only the page tells whether it led anywhere.
        shows_page = not has_failed and index == len(actions) - 1
        session.call(None, tool, args, batch)
        session.answer(None, f"{said}\n{page}".strip() if shows_page else said, not has_failed)


def _page(step: Fields) -> str:
    if text := _section(step, "browser_state"):
        return _ELEMENT_NUMBER.sub("", text)
    state = fields_of(step.get("state"))  # Older versions keep no text of it.
    picture = f"[image {digest(state['screenshot'])}]" if state.get("screenshot") else None
    return words_of([state.get("url"), state.get("title"), picture])


def _section(step: Fields, tag: str) -> str:
    """A part of what the model was shown."""
    return words_of(step.get("state_message")).partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
