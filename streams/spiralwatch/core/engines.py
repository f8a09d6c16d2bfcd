"""The engine to judge by, under a live policy whose mutes end one by one."""

from bisect import bisect_right

from spiralwatch.core.engine import Engine
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.policy import Policy

_UNCHANGED = LivePolicy()


class Engines:
    def __init__(self, own: Engine, live: LivePolicy = _UNCHANGED) -> None:
        """`own` judges by the process's file. Raises `ValueError` for settings that cannot be run here."""
        self.own, self.live = own, live
        self.unmuted = own if live.settings is None else own.under(Policy.model_validate(live.settings))
        self.policy = self.unmuted.policy
        self._mutes = sorted(live.mutes, key=lambda mute: mute.until)
        self._ends = [mute.until_ms for mute in self._mutes]
        self._by_ended = {len(self._mutes): self.unmuted}

    def at(self, unix_ms: float) -> Engine:
        ended = bisect_right(self._ends, unix_ms)
        if (engine := self._by_ended.get(ended)) is None:
            engine = self._by_ended[ended] = self.unmuted.with_mutes(self._mutes[ended:])
        return engine

    def describe(self) -> str:
        source = "its own policy" if self.live.settings is None else "the applied policy, not its own file,"
        return f"{source} with digest {self.policy.digest}"
