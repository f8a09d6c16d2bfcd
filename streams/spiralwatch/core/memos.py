"""What sessions and groups tell each other. A host delivers each memo once, and reads none."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from spiralwatch.detectors.groups.fact import Fact, Id, Whole


class Order(Struct, frozen=True, tag="order"):
    """From a group to a member."""

    command: Literal["halt", "continue"]
    group: Id
    id: Id


class Shortcut(Struct, frozen=True, tag="shortcut"):
    """From an ancestor to a session far below it, whose facts need not climb every level."""

    ancestor: Id


class SignOfLife(Struct, frozen=True, tag="sign_of_life"):
    """From a session to each of its ancestors."""

    event_id: Id | None
    time_ms: Whole | None
    relays: Whole = 0


Body = Fact | Order | Shortcut | SignOfLife


class Memo(NamedTuple):
    to: str
    """A session's id or a group's address."""
    body: Body


Memos = Sequence[Memo]
