"""The fleet's live policy and mutes, as the engines that a process's guards judge by."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from spiralwatch.client.diagnostics import note_once
from spiralwatch.client.settings import engine_for
from spiralwatch.core import Engine
from spiralwatch.core.engines import Engines
from spiralwatch.formats.policy_file import policy_from
from spiralwatch.model.live_policy import LivePolicy, Settings
from spiralwatch.model.masking import Masking
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Mode

_MOST_FOLLOWERS = 128


class OwnSettings(NamedTuple):
    """What a guard was given, and the engine that this makes."""

    engine: Engine
    mode: Mode | None
    thresholds: Mapping[str, Any]
    follow_policy: bool


class FleetPolicy:
    """The latest that one destination has said. The listener's thread sets `live`."""

    def __init__(self) -> None:
        self.live = LivePolicy()
        self._followers: dict[tuple[Engine, bool], Follower] = {}

    def follower_for(self, own: OwnSettings) -> "Follower":
        """Guards with equal settings have one engine of their own, and so share a follower."""
        key = own.engine, own.follow_policy
        if (follower := self._followers.get(key)) is None:
            if len(self._followers) >= _MOST_FOLLOWERS:
                self._followers.clear()
            follower = self._followers[key] = Follower(self, own)
        follower.catch_up()
        return follower


class Follower:
    """Its engines are replaced whole, so a step neither waits for them nor sees half a change."""

    def __init__(self, fleet: FleetPolicy, own: OwnSettings) -> None:
        self.own = own
        self._fleet = fleet
        self._taken: tuple[LivePolicy | None, Engines] = None, Engines(own.engine)

    def engine(self) -> Engine:
        return self._taken[1].at(time.time() * 1000)

    def catch_up(self) -> None:
        """It looks again after each change, in case another thread had got to a later one first."""
        while (live := self._fleet.live) is not self._taken[0]:
            self._taken = live, Engines(self._engine_under(live), LivePolicy(mutes=live.mutes))

    def _engine_under(self, live: LivePolicy) -> Engine:
        own = self.own
        if live.settings is None or not own.follow_policy:
            return own.engine
        try:
            policy = policy_from(_as_private_as(own.engine.policy, live.settings))
            return engine_for(policy, own.mode, own.thresholds)
        except Exception as error:  # it may name a plug-in or a key that this process does not have
            note_once(f"policy {error}", f"cannot run the fleet's policy here, and will ignore it: {error}")
            return self._taken[1].own


def _as_private_as(own: Policy, settings: Settings) -> Settings:
    """The fleet may hide more than a guard's own policy does, and never less."""
    if not own.excerpts:
        settings = settings | {"excerpts": False}
    if not own.masking.is_built_in:
        mine, theirs = own.masking, Masking.model_validate(settings.get("masking", {}))
        masking = {
            "patterns": list(dict.fromkeys(theirs.patterns + mine.patterns)),
            "names": list(dict.fromkeys(theirs.names + mine.names)),
            "random_strings": theirs.random_strings or mine.random_strings,
        }
        settings = settings | {"masking": masking}
    return settings
