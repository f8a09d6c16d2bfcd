"""The policy's say in what is masked, and the masking of a whole event."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from spiralwatch.model.events import MAX_LABEL_NAME, MAX_LABEL_VALUE, MAX_NAME, MAX_PATH, Event
from spiralwatch.model.thresholds import Section
from spiralwatch.text.secrets import MASK, Masker, compile_pattern
from spiralwatch.text.shortener import shortened_name


def _is_a_pattern(pattern: str) -> str:
    if compile_pattern(pattern).fullmatch(""):
        raise ValueError("matches an empty text")
    return pattern


def _is_a_name(name: str) -> str:
    if len(name) > MAX_LABEL_NAME or not any(map(str.isalpha, name)):
        raise ValueError(f"a name has a letter in it, and at most {MAX_LABEL_NAME} characters")
    return name


class Masking(Section):
    """What is masked, on top of the names and shapes that are built in."""

    patterns: Annotated[tuple[Annotated[str, AfterValidator(_is_a_pattern)], ...], Field(max_length=100)] = ()
    """In RE2 syntax. The match is masked or, if the pattern has a group named `secret`, that group."""
    names: Annotated[tuple[Annotated[str, AfterValidator(_is_a_name)], ...], Field(max_length=100)] = ()
    """More names whose values are secrets. `badge_code` also covers `badgeCode` and `OLD_BADGE_CODE`."""
    random_strings: bool = True
    """Whether a long random string is masked though it has no telling name or prefix."""

    @cached_property
    def is_built_in(self) -> bool:
        return not self.patterns and not self.names and self.random_strings

    def content_masker(self) -> Masker:
        """For whole events. Its tags need no key, so every process that writes to Kafka gives the same."""
        return self.masker(key=b"")

    def masker(self, key: bytes | None = None) -> Masker:
        return _masker(key, self.patterns, self.names, self.random_strings)


@lru_cache(maxsize=256)
def _masker(key: bytes | None, patterns: tuple[str, ...], names: tuple[str, ...], last_net: bool) -> Masker:
    """Kept outside the policy, which must stay plain data that can be copied and pickled."""
    return Masker(key, patterns=patterns, names=names, last_net=last_net)


_STRUCTURES = ("args", "result")
_TEXTS = (
    *("text", "task", "outcome", "note"),
    *("content", "node", "insight", "concepts", "unexplored", "questions"),
)
_NAMES = ("tool", "section", "phase", "sender", "recipient", "tags", "flags")
_PATHS = ("files_modified", "scope_baseline", "file_hashes")
_TABLES = ("claims", "facts", "measures", "scope")


def masked_labels(labels: dict[str, str], mask: Masker) -> dict[str, str]:
    # A mask may be longer than what it hides.
    return {name[:MAX_LABEL_NAME]: value[:MAX_LABEL_VALUE] for name, value in mask(labels).items()}


def masked_event(event: Event, mask: Masker) -> Event:
    """Still valid, and judged alike if `mask` gives tags. Ids, digests and the policy's own names stay."""
    mask = mask.on_a_budget()

    def name(text: str) -> str:
        return shortened_name(mask.text(text), MAX_NAME)

    def path(text: str) -> str:
        masked = mask.path(text)  # With its stars, it would be a glob.
        return text if masked == text else shortened_name(masked.replace(MASK, "___"), MAX_PATH)

    given = {field: value for field, value in event.__dict__.items() if value}
    changes = {field: mask(given[field]) for field in _STRUCTURES if field in given}
    for fields, change in ((_TEXTS + _TABLES, mask.text), (_NAMES, name), (_PATHS, path)):
        changes |= {field: _each(given[field], change) for field in fields if field in given}
    if scope := changes.get("scope"):
        changes["scope"] = mask(scope)
    if event.labels:
        changes["labels"] = masked_labels(event.labels, mask)
    return event.model_copy(update=changes)


def _each(value: Any, change: Callable[[str], str]) -> Any:
    """A text, each item of a list, or each key of a table."""
    if isinstance(value, dict):
        return {change(key): item for key, item in value.items()}
    return list(map(change, value)) if isinstance(value, list) else change(value)
