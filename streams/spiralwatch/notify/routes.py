"""Which receivers an alert goes to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from spiralwatch.model.signals import Alert
from spiralwatch.notify.matching import Match, listed
from spiralwatch.notify.notice import digest

Names = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Route(Match):
    receiver: Names
    goes_on: bool = Field(default=False, alias="continue")


class Share(NamedTuple):
    """The alerts that go to one receiver."""

    takes: Callable[[Alert], bool]
    digest: str
    """Of the routes, so that a restarted notifier can tell whether they have changed."""


EVERYTHING = Share(lambda _alert: True, "")


@dataclass(frozen=True)
class Routes:
    routes: tuple[Route, ...]
    default: tuple[str, ...]
    warnings: bool = False
    """Whether warnings go where no severity is named."""

    def receivers_of(self, alert: Alert) -> set[str]:
        """Those of the first route that matches, and of the next that does if that one says to continue."""
        is_sent_unasked = self.warnings or alert.severity == "critical"
        matched = []
        for route in self.routes:
            # A route to nowhere stops warnings too, or a later route that asks for them would get them.
            if (route.severity or is_sent_unasked or not route.receiver) and route.matches(alert):
                matched.append(route)
                if not route.goes_on:
                    break
        if matched:
            return {name for route in matched for name in route.receiver}
        return set(self.default if is_sent_unasked else ())

    def share_of(self, receiver: str) -> Share:
        rules = [route.model_dump_json() for route in self.routes]
        return Share(
            lambda alert: receiver in self.receivers_of(alert),
            digest(*rules, *self.default, str(self.warnings)),
        )
