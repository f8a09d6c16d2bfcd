"""Draws up a pipeline's plan, and holds each stage to it."""

from collections.abc import Iterable

from msgspec.structs import asdict

from spiralwatch.core.report import Report
from spiralwatch.detectors.oversight import BREACHES, SURPRISES
from spiralwatch.detectors.oversight.progress import Progress, StageReport, in_order, spelled
from spiralwatch.detectors.oversight.tiering import assess
from spiralwatch.model.events import SessionStart, Stage
from spiralwatch.model.pipeline import Pipeline
from spiralwatch.model.signals import CheckpointPlan, CheckpointRequired

_PLAN_OPTIONS = ("accept_plan", "add_checkpoint", "remove_checkpoint", "full_auto")


def start_pipeline(report: Report, event: SessionStart, name: str) -> None:
    pipeline = report.policy.pipelines.get(name)
    if pipeline is None:
        _refuse_event(report, "pipeline", "The policy has no such pipeline.", report.policy.pipelines)
        return
    task = report.read(event.task).without(report.policy.phrases.lookalikes)
    tier, confidence, rationale, checkpoints = assess(event, task, pipeline)
    gates = in_order((gate.stage for gate in pipeline.gates if tier in gate.tiers), pipeline)
    progress = Progress(name, tier, confidence, rationale, in_order(checkpoints, pipeline), gates)
    report.session.progress = progress
    publish_plan(report, progress)


def on_stage(report: Report, event: Stage) -> None:
    progress = report.session.progress
    pipeline = report.policy.pipelines.get(progress.pipeline) if progress else None
    if not progress or not pipeline:
        problem = "A stage needs a session_start that names a pipeline."
        _refuse_event(report, "pipeline", problem, report.policy.pipelines)
        return
    stage = spelled(event.stage, pipeline)
    if stage is None:
        _refuse_event(report, "stage", f"{progress.pipeline} has no such stage.", pipeline.stages)
        return
    progress.furthest = max(progress.furthest, stage, key=pipeline.position)
    seen = StageReport(progress, pipeline, event, stage)

    breaches = report.detect(BREACHES, seen)
    if skip := breaches.get("CHECKPOINT_SKIPPED"):
        progress.skipped += skip.evidence["skipped"]
        progress.waiting = in_order(progress.waiting + progress.skipped, pipeline)
    report.hold(breaches)

    surprises = report.detect(SURPRISES, seen)
    report.advise_on(surprises)
    if offer := surprises.get("adaptation"):
        progress.offers += 1
        progress.offered = offer.evidence["stage"]
    if gate := surprises.get("gate_required"):
        progress.gates = in_order([*progress.gates, gate.evidence["stage"]], pipeline)
        progress.note("gate_required", gate.evidence["stage"], event.time, None)
        publish_plan(report, progress)

    if seen.completed and stage in progress.checkpoints:
        _require_approval(report, progress, pipeline, stage)


def publish_plan(report: Report, progress: Progress) -> None:
    stages = ", ".join(progress.checkpoints)
    approval = f"A person approves after stage {stages}." if stages else "No stage waits for a person."
    report.publish(
        CheckpointPlan,
        "checkpoint_plan",
        f"The tier of this {progress.pipeline} is {progress.tier}. {approval}",
        pipeline=progress.pipeline,
        tier=progress.tier,
        confidence=progress.confidence,
        rationale=progress.rationale,
        checkpoints=progress.checkpoints,
        gates=progress.gates,
        options=_PLAN_OPTIONS,
        history=list(map(asdict, progress.history)),
    )


def _require_approval(report: Report, progress: Progress, pipeline: Pipeline, stage: str) -> None:
    # A stage that is done again needs approval again.
    progress.approved = [other for other in progress.approved if other != stage]
    progress.waiting = in_order([*progress.waiting, stage], pipeline)
    purpose = pipeline.purposes.get(stage, f"the work of stage {stage}")
    message = f"Stage {stage} is complete. A person must approve {purpose} before a later stage starts."
    report.publish(CheckpointRequired, "checkpoint_required", message, stage=stage, purpose=purpose)


def _refuse_event(report: Report, field: str, problem: str, allowed: Iterable[str]) -> None:
    """What is allowed depends on the policy and the session, so this could not be refused sooner."""
    allowed = list(allowed)
    report.advise(
        "event_refused", "none", f"{problem} Use one of {', '.join(allowed)}.", field=field, allowed=allowed
    )
