"""What a session tells its group. It holds no content but a masked excerpt of a failed call."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.gist import Gist
from spiralwatch.model.events import MAX_IDENTIFIER, MAX_LABELS

MOST_COUNTS = 4
_LONGEST_EXCERPT = 400

Id = Annotated[str, Meta(max_length=MAX_IDENTIFIER)]
Whole = Annotated[int, Meta(ge=-(2**62), le=2**62)]


class Start(Struct, frozen=True, omit_defaults=True):
    """The session has joined. A group is judged by the profile of its first member."""

    profile: Id | None = None
    labels: Annotated[dict[Id, Id], Meta(max_length=MAX_LABELS)] = {}


class Passing(Struct, frozen=True, omit_defaults=True):
    """A message to or from another agent."""

    peer: Id
    gist: Gist
    is_sent: bool = False


class Failure(Struct, frozen=True, omit_defaults=True):
    """A run's last failed call or, if it had none, its outcome."""

    kind: Whole = 0
    gist: Gist | None = None
    call: CallExcerpt | None = None
    counts: Annotated[tuple[Whole, ...], Meta(max_length=MOST_COUNTS)] = ()  # the last numbers in its text


class End(Struct, frozen=True, omit_defaults=True):
    outcome: Literal["succeeded", "failed", "stopped"]
    """`stopped` by its group, so that how it ended says nothing."""
    started_ms: Whole | None = None
    failure: Failure | None = None


class Fact(Struct, frozen=True, omit_defaults=True, tag="fact"):
    session_id: Id
    run: Id  # tells the runs of one session id apart
    number: Whole  # of the event in its run
    event_id: Id | None = None
    time_ms: Whole | None = None
    agent: Id | None = None
    parent: Id | None = None
    spent: Meter = Meter()  # since its last fact
    wasted: Meter = Meter()  # by its run's own episodes, so far
    is_halted: bool = False  # by the group
    start: Start | None = None
    brief: Gist | None = None
    message: Passing | None = None
    has_worked: bool = False  # on something new, since its last such message
    end: End | None = None
    relays: Whole = 0  # how many ancestors have passed it on

    def __post_init__(self) -> None:
        """One that is read from a topic must not be able to make a group that cannot be stored or shown."""
        call = self.end and self.end.failure and self.end.failure.call
        numbers = (*astuple(self.spent), *astuple(self.wasted), *((call.step, call.call) if call else ()))
        if not all(0 <= number < 2**63 for number in numbers):
            raise ValueError("an amount is out of range")
        if call and len(f"{call.tool}{call.args}{call.result}") > _LONGEST_EXCERPT:
            raise ValueError("the excerpt is too long")
