"""Picks signals, for a route of `notify` or the filters of `tail`."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from spiralwatch.formats.spellings import snake_case
from spiralwatch.model.signals import DROPPED_UNANSWERED, Alert, Severity, Signal


def listed(value: Any) -> Any:
    """One value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _choices(value: Any) -> Any:
    if value == []:
        raise ValueError("an empty list would match nothing; give a value, or leave the key out")
    return listed(value)


def _as_a_pattern(text: str) -> str:
    return "*".join(map(snake_case, text.split("*"))).upper()


def _as_a_keyword(value: Any) -> Any:
    return snake_case(value) if isinstance(value, str) else value


_OneOrMore = BeforeValidator(_choices)
_Texts = Annotated[tuple[str, ...], _OneOrMore]


class Match(BaseModel):
    """Every field that is given must match, by any one of its values. `*` stands for any text."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    agent: _Texts = ()
    labels: dict[str, _Texts] = {}
    pattern: Annotated[tuple[Annotated[str, AfterValidator(_as_a_pattern)], ...], _OneOrMore] = ()
    severity: Annotated[tuple[Annotated[Severity, BeforeValidator(_as_a_keyword)], ...], _OneOrMore] = ()

    def matches(self, signal: Signal) -> bool:
        """Only an alert has a pattern or a severity."""
        alert = signal if isinstance(signal, Alert) else None
        return (
            allows(self.agent, [signal.agent])
            and all(allows(values, [signal.labels.get(name)]) for name, values in self.labels.items())
            and allows(self.pattern, [found.pattern.upper() for found in alert.patterns] if alert else [])
            and allows(self.severity, [alert.severity] if alert else [])
        )

    def doubts(self) -> Iterator[str]:
        """A misspelt pattern would match nothing in silence. It is no error, since a plug-in may give it."""
        if not self.pattern:
            return
        from spiralwatch.detectors.catalogue import FAMILIES

        known = {DROPPED_UNANSWERED, *(one.pattern.upper() for family in FAMILIES.values() for one in family)}
        for pattern in self.pattern:
            if not allows((pattern,), known):
                close = get_close_matches(pattern, known, n=1)
                cure = f"did you mean {close[0]}?" if close else "`spiralwatch explain` lists them"
                yield f"no built-in pattern matches {pattern:.70}; {cure}"


def allows(wanted: tuple[str, ...], found: Iterable[str | None]) -> bool:
    """Whether nothing is asked for, or one of the texts found is among those wanted."""
    globs = [text.replace("[", "[[]").replace("?", "[?]") for text in wanted]  # only `*` is special
    return not globs or any(fnmatchcase(text, glob) for text in found if text is not None for glob in globs)
