"""The records that workers append to the events topic for themselves.

Whatever changes a session or a group goes through its partition's log, so a replay decides the same way, and
one offset orders all its signals. These are not events: no schema lists them, and intake topics refuse them.

A well-formed forgery is obeyed, since whoever may write the events topic may send commands anyway.
"""

from typing import Annotated, Any, Literal

import msgspec

from spiralwatch.core.memos import Body, SignOfLife
from spiralwatch.detectors.groups.fact import Fact
from spiralwatch.model.events import MAX_IDENTIFIER, MAX_LABEL_NAME, MAX_NAME
from spiralwatch.model.live_policy import LivePolicy

Cause = Literal["idle", "cap"]

_MOST_BYTES = 256 * 1024
_LONGEST_RUN = 32
_Offset = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Record(msgspec.Struct, tag_field="type", frozen=True):
    session_id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_IDENTIFIER)]
    """Or a group's address."""

    def encode(self) -> bytes:
        return msgspec.json.encode(self)


class Expire(_Record, tag="expire", frozen=True):
    """Deletes a session, if `last_offset` is still its last."""

    last_offset: _Offset
    cause: Cause = "idle"
    state_topic: str | None = None
    """Whose session it is, since several groups may read one events topic. Older workers do not say."""


class Overdue(_Record, tag="overdue", frozen=True):
    """A session has been silent for too long, if `last_offset` is still its last."""

    last_offset: _Offset
    state_topic: str
    patience_ms: int | None = None
    """What the timer was set to. A change of policy may have come in between."""


class Release(_Record, tag="release", frozen=True):
    """Every event appended before `until_ms` has been judged, so a group may judge their facts."""

    until_ms: _Offset
    state_topic: str


class PostedMemo(_Record, tag="memo", frozen=True):
    body: Body
    arrived_ms: _Offset
    """When the event behind it was first appended, to whichever topic."""
    state_topic: str


class Adopt(_Record, tag="policy", frozen=True):
    """From here on, this partition is judged by this live policy. Its `session_id` is only its key."""

    live: dict[str, Any]
    state_topic: str
    replaces: int | None = None
    """The revision that a worker found on the partition. Only that one gives way to an earlier one."""

    @classmethod
    def of(cls, live: LivePolicy, state_topic: str, replaces: int | None = None) -> "Adopt":
        return cls("spiralwatch:policy", live.model_dump(mode="json"), state_topic, replaces)

    def live_policy(self) -> LivePolicy:
        return LivePolicy.model_validate(self.live)


Internal = Expire | Overdue | Release | PostedMemo | Adopt

_decoder = msgspec.json.Decoder(Internal)


def read_internal(raw: bytes) -> Internal | None:
    """None for any other record."""
    try:
        internal: Internal | None = _decoder.decode(raw) if len(raw) <= _MOST_BYTES else None
        if isinstance(internal, Adopt):
            internal.live_policy()
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return None if isinstance(internal, PostedMemo) and not _is_in_bounds(internal.body) else internal


def _is_in_bounds(body: Body) -> bool:
    """No event gives one that is not. Such could circle for ever, or make a group too large to write."""
    if not isinstance(body, Fact):
        return not isinstance(body, SignOfLife) or body.relays >= 0
    label_names = body.start.labels if body.start else ()
    return (
        body.relays >= 0
        and len(body.run) <= _LONGEST_RUN
        and len(body.agent or "") <= MAX_NAME
        and all(len(name) <= MAX_LABEL_NAME for name in label_names)
    )
