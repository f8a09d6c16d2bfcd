"""The bodies of the HTTP routes that change the policy and the mutes."""

from typing import Annotated

from pydantic import ConfigDict, Field

from spiralwatch.model.api import Body, Query
from spiralwatch.model.events import Name, Note, Time
from spiralwatch.model.live_policy import Matchers, Mute, Revision, Settings, Text


class Signed(Query):
    by: Name | None = None
    """The name on the token wins."""
    note: Note | None = None


class NewPolicy(Signed):
    settings: Settings
    """The tables of a policy file, with any weights in them."""


class Rollback(Signed):
    to: Annotated[int, Field(ge=0)] | None = None
    """A revision, or 0 for the files that the processes were started with. Left out, the policy before."""


class NewMute(Matchers):
    model_config = ConfigDict(str_strip_whitespace=True)

    by: Name | None = None
    """Needed where the server has no tokens. The name on a token wins."""
    reason: Text
    until: Time


class ChangeReceipt(Body):
    """The change is durable."""

    change: Revision
    pending: str | None
    """Why it does not yet hold everywhere. It will once the workers come to it."""


class Revisions(Body):
    revisions: list[Revision]
    """Oldest first. Only the latest 20 policies have their `settings` here."""
    applied: int
    """The revision that brought in the policy in force, or 0 for the files."""
    pending: str | None
    """Why the latest does not yet hold everywhere."""


class Mutes(Body):
    """Those that are in force, the newest first."""

    mutes: list[Mute]
