"""What stops a pipeline until a person answers."""

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.oversight.progress import StageReport
from spiralwatch.model.thresholds import Profile


def _checkpoint_skipped(seen: StageReport, _profile: Profile) -> Finding | None:
    progress, position = seen.progress, seen.pipeline.position
    skipped = [
        stage
        for stage in progress.checkpoints
        if position(stage) < position(seen.stage) and stage not in (*progress.approved, *progress.skipped)
    ]
    if not skipped:
        return None
    return Finding(
        f"Stage {seen.stage} started before a person approved stage {', '.join(skipped)}.",
        {"stage": seen.stage, "skipped": skipped},
        "Do no further work until an operator answers.",
        severity="critical",
    )


def _quality_floor(seen: StageReport, _profile: Profile) -> Finding | None:
    floors = [floor for floor in seen.pipeline.floors if floor.stage == seen.stage and seen.completed]
    missed = [floor for floor in floors if not floor.holds(seen.stage, seen.measures)]
    if not missed:
        return None
    values = [seen.measures.get(floor.measure) for floor in missed]
    misses = [
        {"measure": floor.measure, "wanted": floor.wanted, "value": value, "reported": value is not None}
        for floor, value in zip(missed, values, strict=True)
    ]
    details = "; ".join(
        f"{miss['measure']} must be {miss['wanted']}, and "
        + (f"is {str(miss['value']).lower().removesuffix('.0')}" if miss["reported"] else "was not reported")
        for miss in misses
    )
    return Finding(
        f"Stage {seen.stage} is below its floor: {details}.",
        {"stage": seen.stage, "misses": misses},
        "Do no further work until an operator answers.",
        severity="critical",
    )


CHECKPOINT_SKIPPED = Detector(
    pattern="CHECKPOINT_SKIPPED",
    finds="A stage starts before an earlier checkpoint was approved. Critical; it always escalates, adds no "
    "level, and makes verdicts say `halt` until an operator answers or approves.",
    example="Stage 1 completes, and stage 2 starts with no `approve`.",
    thresholds=(),
    false_alarms="The approval was given somewhere else, and no `approve` was sent.",
    check=_checkpoint_skipped,
)
QUALITY_FLOOR = Detector(
    pattern="QUALITY_FLOOR",
    finds="A stage completes below one of its pipeline's floors, or does not report the measure. "
    "Critical; it always escalates, adds no level, and makes verdicts say `halt` until an operator "
    "answers.",
    example="Stage 2 of `literature_review` completes with 3 reviews.",
    thresholds=(),
    false_alarms="A small field that cannot meet the floor. Give it a pipeline of its own.",
    check=_quality_floor,
)
