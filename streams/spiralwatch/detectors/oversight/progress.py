"""Where a session stands in its pipeline."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec import Struct, field

from spiralwatch.model.events import Stage
from spiralwatch.model.pipeline import Pipeline, Tier

_MOST_CHANGES = 32


class Change(Struct, array_like=True, gc=False):
    what: str
    stage: str | None
    when: str | None
    by: str | None


class Progress(Struct, array_like=True):
    pipeline: str
    tier: Tier
    confidence: float
    rationale: str
    checkpoints: list[str]
    gates: list[str]
    furthest: str | None = None  # the latest stage to have started
    waiting: list[str] = field(default_factory=list)  # checkpoints that were reached or skipped, not approved
    skipped: list[str] = field(default_factory=list)
    approved: list[str] = field(default_factory=list)
    offers: int = 0
    offered: str | None = None
    history: list[Change] = field(default_factory=list)

    def note(self, what: str, stage: str | None, when: datetime | None, by: str | None) -> None:
        change = Change(what, stage, when.isoformat() if when else None, by and by[:64])
        self.history = [*self.history, change][-_MOST_CHANGES:]

    def can_become_checkpoint(self, stage: str, pipeline: Pipeline) -> bool:
        return stage not in pipeline.never and pipeline.position(stage) >= pipeline.position(self.furthest)


class StageReport(Struct):
    """A `stage` event, with what is needed to judge it."""

    progress: Progress
    pipeline: Pipeline
    event: Stage
    stage: str  # as the pipeline spells it

    @property
    def completed(self) -> bool:
        return self.event.status == "completed"

    @property
    def measures(self) -> Mapping[str, float | bool | None]:
        return self.event.measures or {}

    @property
    def share_of_estimate(self) -> float | None:
        duration, estimate = self.event.duration_ms, self.event.estimate_ms
        return duration / estimate if duration is not None and estimate else None


def in_order(stages: Iterable[str], pipeline: Pipeline) -> list[str]:
    chosen = set(stages)
    return [stage for stage in pipeline.stages if stage in chosen]


def spelled(stage: str | None, pipeline: Pipeline) -> str | None:
    """The pipeline's own spelling of a stage, or None if it has no such stage."""
    wanted = (stage or "").strip().casefold()
    return next((known for known in pipeline.stages if known.casefold() == wanted), None)
