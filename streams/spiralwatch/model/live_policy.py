"""What operators change while a fleet runs: its policy and its mutes.

Each change is one entry of a log, and stands by itself. So whoever reads that log comes to the same
`LivePolicy`, and a change that was cut short either is in the log or is not.
"""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from spiralwatch.model.events import Labels, Name, Note, Time
from spiralwatch.model.signals import Record
from spiralwatch.model.thresholds import PLUG_IN_NAME

MAX_LIVE_POLICY_BYTES = 200_000
"""The policy's settings and the mutes together, as JSON."""

_LONGEST_MUTE = timedelta(days=100 * 365)
_CLOCKS_APART = timedelta(days=1)

Settings = dict[str, Any]
"""The tables of a policy file, with its weights in them."""
Text = Annotated[str, Field(min_length=1, max_length=500)]


class InvalidChange(ValueError):
    """One line that says why, and what to do."""


class Matchers(BaseModel):
    """A finding is muted if all that are given match."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, extra="forbid")

    agent: Text | None = None
    labels: Labels = Field(default={})
    pattern: Annotated[str, Field(pattern=PLUG_IN_NAME)] | None = None
    tool: Text | None = None
    text: Text | None = None
    """A part of the call's command or arguments, exactly as it is written there."""

    @model_validator(mode="after")
    def _matches_something(self) -> Self:
        if not (self.agent or self.labels or self.pattern or self.tool or self.text):
            raise ValueError("a mute needs an agent, a label, a pattern, a tool or a text")
        return self


class Mute(Matchers):
    model_config = ConfigDict(extra="ignore", json_schema_serialization_defaults_required=True)

    id: Name
    by: Name
    reason: Text
    since: Time
    until: Time

    @property
    def until_ms(self) -> float:
        return self.until.timestamp() * 1000


class PolicyChange(Record):
    action: Literal["apply", "rollback", "mute", "lift"]
    by: Name
    time: Time
    note: Note | None = None
    settings: Settings | None = None
    """Of `apply` and `rollback`. Null goes back to the file that each process was started with."""
    digest: Name | None = None
    """Of those settings, as the signals will carry it."""
    restores: int | None = None
    """Of `rollback`: the revision whose policy is in force again, or 0 for the files."""
    mute: Mute | None = None
    """The one that is added or lifted."""


class Revision(PolicyChange):
    revision: int
    """Its place in the log, from 1."""


class LivePolicy(Record):
    """What the changes so far come to."""

    revision: int = 0
    settings: Settings | None = None
    """Null while each process judges by the file that it was started with."""
    mutes: list[Mute] = Field(default=[])
    """One that has ended stays here for a day or more, since an operator's clock may be wrong."""

    def after(self, change: PolicyChange, revision: int) -> "LivePolicy":
        own = change.mute and change.mute.id
        mutes = [mute for mute in self.mutes if change.time - mute.until < _CLOCKS_APART and mute.id != own]
        if change.action == "mute" and change.mute:
            mutes.append(change.mute)
        settings = change.settings if change.action in ("apply", "rollback") else self.settings
        return LivePolicy(revision=revision, settings=settings, mutes=mutes)

    def mutes_at(self, time: datetime) -> list[Mute]:
        return [mute for mute in self.mutes if mute.until > time]

    @property
    def size(self) -> int:
        return len(self.model_dump_json().encode())


Proposal = Callable[["PolicyHistory"], PolicyChange]
"""Makes a change out of the log as it stands, or raises `InvalidChange`."""


class PolicyHistory:
    """The log so far. Its `to_` methods check a change against it, and leave the appending to the caller."""

    def __init__(self) -> None:
        self.revisions: list[Revision] = []
        self.live = LivePolicy()
        self.applied = 0
        """The revision that first brought in the policy in force, or 0 for the files."""
        self._applied_before: dict[int, int] = {}

    def add(self, change: PolicyChange, revision: int) -> None:
        live = self.live.after(change, revision)
        # Two operators can each pass the check at once.
        is_void = live.size > MAX_LIVE_POLICY_BYTES
        self.live = self.live.model_copy(update={"revision": revision}) if is_void else live
        if not is_void:
            self.revisions.append(Revision(revision=revision, **dict(change)))
            if change.action == "apply":
                self._applied_before[revision], self.applied = self.applied, revision
            elif change.action == "rollback":
                self.applied = change.restores or 0

    def entry(self, revision: int) -> Revision:
        if found := next((one for one in reversed(self.revisions) if one.revision == revision), None):
            return found
        raise InvalidChange("with another operator's change, this one was over the limit; try it again")

    def to_apply(self, settings: Settings, digest: str, by: str, note: str | None = None) -> PolicyChange:
        """The settings must have been checked, which gave the digest."""
        if not settings:  # as a failed download leaves a file, and it would undo all of the fleet's settings
            raise InvalidChange('it holds no setting; to apply the built-in policy, set mode = "advise"')
        return self._checked(action="apply", by=by, note=note, settings=settings, digest=digest)

    def to_roll_back(self, to: int | None, by: str, note: str | None = None) -> PolicyChange:
        """By default one policy back, so that a second rollback goes further and not forward again."""
        if to is None and not self.applied:
            raise InvalidChange(
                "no applied policy is in force, so there is nothing to roll back; "
                "`spiralwatch policy history` lists the earlier ones"
            )
        to = self._applied_before.get(self.applied, 0) if to is None else to
        if not to:
            return self._checked(action="rollback", by=by, note=note, restores=0)
        earlier = next((one for one in self.revisions if one.revision == to), None)
        if earlier is None or earlier.action not in ("apply", "rollback"):
            raise InvalidChange(f"revision {to} set no policy; `spiralwatch policy history` lists them")
        restored = {"settings": earlier.settings, "digest": earlier.digest}
        restores = to if earlier.action == "apply" else earlier.restores
        return self._checked(action="rollback", by=by, note=note, restores=restores, **restored)

    def to_mute(self, matchers: Matchers, until: datetime, by: str, reason: str) -> PolicyChange:
        now = datetime.now(UTC)
        given = {name: getattr(matchers, name) for name in Matchers.model_fields}
        mute = Mute(**given, id=uuid.uuid4().hex[:8], by=by, reason=reason, since=now, until=until)
        if mute.until <= now:
            raise InvalidChange("the mute would be over already; give it an end in the future")
        if mute.until - now > _LONGEST_MUTE:
            raise InvalidChange("the mute would never end; give it an end within 100 years")
        return self._checked(action="mute", by=by, mute=mute)

    def to_lift(self, mute_id: str, by: str, note: str | None = None) -> PolicyChange:
        mute = next((one for one in self.live.mutes_at(datetime.now(UTC)) if one.id == mute_id), None)
        if mute is None:
            raise InvalidChange("no mute with that id is in force; `spiralwatch mute list` shows them")
        return self._checked(action="lift", by=by, note=note, mute=mute)

    def _checked(self, **fields: Any) -> PolicyChange:
        change = PolicyChange(time=datetime.now(UTC), **fields)
        if (size := self.live.after(change, self.live.revision + 1).size) > MAX_LIVE_POLICY_BYTES:
            raise InvalidChange(
                f"the policy and its mutes would be {size:,} bytes, and the limit is "
                f"{MAX_LIVE_POLICY_BYTES:,}; leave defaults out of the file, or lift some mutes"
            )
        return change
