"""The history that browser-use saves. A step shows the page as it was before its actions.

Where a file has neither the page's text nor a screenshot, only its address and title tell pages apart.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from spiralwatch.formats.coding_agents import Call, Outcome
from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.tokens import tokens
from spiralwatch.formats.transcripts.values import Fields, digest, fields_of, objects_in, sum_of, words_of

_ELEMENT_NUMBER = re.compile(r"\*?\[\d+\](?=<)")  # They change whenever a page is drawn again.
_NO_SUCH_ELEMENT = re.compile(r"Element index \d+ not available")  # It is not marked as an error.


class BrowserUse(Reader):
    name = "browser-use history"

    @staticmethod
    def recognises(record: Fields) -> bool:
        steps = objects_in(record.get("history"))
        return bool(steps) and {"model_output", "result"} <= steps[0].keys()

    def read(self, record: Fields) -> None:
        session, steps = self.new_run(None, "browser-use"), objects_in(record.get("history"))
        task, outcome = "", None
        for number, (step, following) in enumerate(zip_longest(steps, steps[1:]), 1):
            metadata, results = fields_of(step.get("metadata")), objects_in(step.get("result"))
            session.at(metadata.get("step_end_time"))
            if (asked := _section(step, "user_request")) and asked != task:
                session.say("user", task := asked)
            session.spend(tokens(sum_of(metadata, "input_tokens"), 0))  # Only old versions count them.
            if not step.get("model_output"):  # The model could not be asked, or its reply could not be used.
                session.say("system", words_of([result.get("error") for result in results]))
            page, outcome = _page(following or {}), None
            # Actions after one that failed or left the page never ran, and have no result.
            for call, result in zip(_calls(step), results, strict=False):
                session.call(None, *call, number)
                session.answer(None, *_outcome(result, page))
                if result.get("is_done"):
                    outcome = "failure" if result.get("success") is False else "done"
        session.finish(outcome)


def _calls(step: Fields) -> Iterator[Call]:
    elements = fields_of(step.get("state")).get("interacted_element")
    elements = iter(elements if isinstance(elements, list) else ())
    for action in objects_in(fields_of(step.get("model_output")).get("action")):
        tool = next((name for name, args in action.items() if args is not None), "")
        args, element = action.get(tool), fields_of(next(elements, None))
        if "index" in fields_of(args) and (path := element.get("x_path") or element.get("xpath")):
            args = {"element": path} | fields_of(args)
            del args["index"]
        yield Call(tool, args)


def _outcome(result: Fields, page_after: str) -> Outcome:
    if error := result.get("error"):
        return Outcome(error, False)
    said = words_of(result.get("extracted_content") or result.get("long_term_memory"))
    if _NO_SUCH_ELEMENT.match(said):
        return Outcome(said, False)
    # A click on "next" says the same each time. Only the page tells whether it led anywhere.
    return Outcome(f"{said}\n{page_after}".strip(), True)


def _page(step: Fields) -> str:
    if text := _section(step, "browser_state"):
        return _ELEMENT_NUMBER.sub("", text)
    state = fields_of(step.get("state"))  # Older versions keep no text of it.
    picture = f"[image {digest(state['screenshot'])}]" if state.get("screenshot") else None
    return words_of([state.get("url"), state.get("title"), picture])


def _section(step: Fields, tag: str) -> str:
    """A part of what the model was shown."""
    return words_of(step.get("state_message")).partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
