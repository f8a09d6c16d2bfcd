"""Which policy judges a partition's records.

A worker follows the policy topic, but never judges by what it reads there: after a crash, it could not tell
which events had come before a change. A change takes effect where its copy stands in each partition of the
events topic, and so at the same offset in every replay. Whoever made it writes the copies, and a worker any
that are missing.
"""

from collections.abc import Callable

from spiralwatch.core import Engine
from spiralwatch.core.engines import Engines
from spiralwatch.formats.policy_file import usable_part, why_unusable
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internal_records import Adopt, read_internal
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.policy_log import PolicyLog
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.masking import Masking


class LatestPolicy:
    """What the policy topic holds. Only masking goes by it at once, since no signal depends on that."""

    def __init__(self, own: Engine, mask_by: Callable[[Masking, bool], None]) -> None:
        self.problem: str | None = None
        """Why the worker cannot follow it."""
        self._own = own
        self._mask_by = mask_by
        self._live = LivePolicy()
        self._unusable: str | None = None

    async def read(self, policy_log: PolicyLog) -> LivePolicy | None:
        """None if there is nothing for the partitions to take up."""
        live = (await policy_log.catch_up()).live
        if live.revision and live != self._live:
            self._prepare_for(live)
        self.problem = policy_log.fault or self._unusable
        return live if live.revision and not policy_log.fault else None

    def _prepare_for(self, live: LivePolicy) -> None:
        self._live, self._unusable = live, why_unusable(live)
        if self._unusable:
            log.error("Keeping to the policy before it, since %s", self._unusable)
            return
        engines = Engines(self._own, live)
        self._mask_by(engines.policy.masking, engines.policy.excerpts)
        log.info("Revision %d: judging by %s", live.revision, engines.describe())


class PartitionPolicy:
    def __init__(self, own: Engine, stored: bytes | None) -> None:
        """`own` judges by the worker's file."""
        self.engines = Engines(own)
        self.unsaved: tuple[int, bytes] | None = None
        """The offset and value of a record that was adopted since the last checkpoint."""
        self._adopted = LivePolicy()  # as its record had it, usable or not
        self._asked: LivePolicy | None = None
        if stored is not None:
            if not isinstance(record := read_internal(stored), Adopt):
                raise KafkaProblem(
                    "the state topic holds a policy in a newer format; "
                    "run the newer spiralwatch that wrote it, or start afresh in a new --namespace"
                )
            self._use(record.live_policy())

    def should_ask_for(self, live: LivePolicy) -> bool:
        """True once, until the record that asks for it has been read back."""
        if live in (self._asked, None if self._asked else self._adopted):
            return False
        self._asked = live
        return True

    def adopt(self, record: Adopt, offset: int) -> None:
        live, standing = record.live_policy(), self.engines.live.revision
        if live == self._asked:
            self._asked = None
        # A slow operator's copy may come after a later change. A policy topic that was replaced counts anew.
        if live.revision >= standing or record.replaces == standing:
            self._use(live)
            self.unsaved = offset, Adopt.of(self.engines.live, record.state_topic).encode()

    def _use(self, live: LivePolicy) -> None:
        """To stop for a missing plug-in would be to never reach the rollback."""
        usable, problem = usable_part(live, self.engines.live)
        if problem:
            log.error("Judging by the policy before it, since %s", problem)
        self._adopted, self.engines = live, Engines(self.engines.own, usable)
