"""How far a session was asked to explore."""

from msgspec import Struct

from spiralwatch.model.events import SessionStart
from spiralwatch.model.phrases import Phrasebook
from spiralwatch.model.planning import Preset
from spiralwatch.text.words import Utterance


class Brief(Struct, frozen=True, array_like=True, gc=False):
    preset: Preset = "standard"
    stated_depth: int | None = None

    @classmethod
    def of(cls, event: SessionStart, book: Phrasebook) -> "Brief | None":
        """None for the standard brief, which then costs nothing to store."""
        task = Utterance(event.task or "", book.fillers, book.negations).without(book.lookalikes)
        asked: tuple[tuple[Preset, tuple[str, ...]], ...] = (
            ("ultrathink", book.ultrathink),
            ("deep", book.deep),
            ("shallow", book.shallow),
        )
        rest = task.without(book.stated_depth)  # "3 levels deep" asks for no preset
        preset = event.preset or next((name for name, phrases in asked if rest.says(phrases)), "standard")
        depths = (
            int(word) for word in task.captures(book.stated_depth) if word.isdecimal() and len(word) < 9
        )
        brief = cls(preset, next(depths, None) or None)
        return None if brief == cls() else brief

    @property
    def column(self) -> int:
        """Which of a mode's three limits applies."""
        return {"shallow": 0, "standard": 1}.get(self.preset, 2)
