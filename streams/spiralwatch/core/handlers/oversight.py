"""Draws up a pipeline's plan, holds each stage to it, and carries out the commands that change it."""

from collections.abc import Iterable

from msgspec.structs import asdict

from spiralwatch.core import escalation
from spiralwatch.core.context import EventContext
from spiralwatch.detectors.oversight import BREACHES, SURPRISES
from spiralwatch.detectors.oversight.progress import Progress, StageReport, in_order, spelled
from spiralwatch.detectors.oversight.tiering import assess
from spiralwatch.detectors.utterances import stated
from spiralwatch.model.events import PlanCommand, SessionStart, Stage
from spiralwatch.model.pipeline import Pipeline
from spiralwatch.model.signals import CheckpointPlan, CheckpointRequired
from spiralwatch.text.words import Utterance

_PLAN_OPTIONS = ("accept_plan", "add_checkpoint", "remove_checkpoint", "full_auto")
_NEEDS_A_STAGE = ("add_checkpoint", "add_other", "remove_checkpoint")
_ANSWERS_AN_OFFER = ("add", "add_other", "keep_plan")
_MOST_SPOKEN_STAGES = 8


def start_pipeline(context: EventContext, event: SessionStart, name: str) -> None:
    pipeline = context.policy.pipelines.get(name)
    if pipeline is None:
        _refuse_event(context, "pipeline", "The policy has no such pipeline.", context.policy.pipelines)
        return
    task = context.read(event.task).without(context.policy.phrases.lookalikes)
    tier, confidence, rationale, checkpoints = assess(event, task, pipeline)
    gates = in_order((gate.stage for gate in pipeline.gates if tier in gate.tiers), pipeline)
    progress = Progress(name, tier, confidence, rationale, in_order(checkpoints, pipeline), gates)
    context.session.progress = progress
    context.leave_hold_out()
    publish_plan(context, progress)


def on_stage(context: EventContext, event: Stage) -> None:
    progress = context.session.progress
    pipeline = context.policy.pipelines.get(progress.pipeline) if progress else None
    if not progress or not pipeline:
        problem = "A stage needs a session_start that names a pipeline."
        _refuse_event(context, "pipeline", problem, context.policy.pipelines)
        return
    stage = spelled(event.stage, pipeline)
    if stage is None:
        _refuse_event(context, "stage", f"{progress.pipeline} has no such stage.", pipeline.stages)
        return
    progress.furthest = max(progress.furthest, stage, key=pipeline.position)
    seen = StageReport(progress, pipeline, event, stage)

    breaches = context.detect(BREACHES, seen)
    if skip := breaches.get("CHECKPOINT_SKIPPED"):
        progress.skipped += skip.evidence["skipped"]
        progress.waiting = in_order(progress.waiting + progress.skipped, pipeline)
    escalation.hold(context, breaches)

    surprises = context.detect(SURPRISES, seen)
    context.advise_on(surprises)
    if offer := surprises.get("adaptation"):
        progress.offers += 1
        progress.offered = offer.evidence["stage"]
    if gate := surprises.get("gate_required"):
        progress.gates = in_order([*progress.gates, gate.evidence["stage"]], pipeline)
        progress.note("gate_required", gate.evidence["stage"], event.time, None)
        publish_plan(context, progress)

    if seen.completed and stage in progress.checkpoints:
        _require_approval(context, progress, pipeline, stage)


def publish_plan(context: EventContext, progress: Progress) -> None:
    stages = ", ".join(progress.checkpoints)
    approval = f"A person approves after stage {stages}." if stages else "No stage waits for a person."
    context.emit(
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


def _require_approval(context: EventContext, progress: Progress, pipeline: Pipeline, stage: str) -> None:
    # A stage that is done again needs approval again.
    progress.approved = [other for other in progress.approved if other != stage]
    progress.waiting = in_order([*progress.waiting, stage], pipeline)
    purpose = pipeline.purposes.get(stage, f"the work of stage {stage}")
    message = f"Stage {stage} is complete. A person must approve {purpose} before a later stage starts."
    context.emit(CheckpointRequired, "checkpoint_required", message, stage=stage, purpose=purpose)


def _refuse_event(context: EventContext, field: str, problem: str, allowed: Iterable[str]) -> None:
    """What is allowed depends on the policy and the session, so this could not be refused sooner."""
    allowed = list(allowed)
    context.advise(
        "event_refused", "none", f"{problem} Use one of {', '.join(allowed)}.", field=field, allowed=allowed
    )


class _Refused(Exception):
    pass


def on_plan_words(context: EventContext, said: Utterance, progress: Progress, by: str) -> None:
    book = context.policy.phrases
    said = stated(said, book)
    spoken: list[tuple[PlanCommand, str | None]] = []
    spoken += [
        ("add_checkpoint", stage) for stage in said.captures(book.add_checkpoint)[:_MOST_SPOKEN_STAGES]
    ]
    spoken += [
        ("remove_checkpoint", stage) for stage in said.captures(book.remove_checkpoint)[:_MOST_SPOKEN_STAGES]
    ]
    if said.says(book.full_auto):
        spoken.append(("full_auto", None))
    elif said.says(book.all_checkpoints):
        spoken.append(("all_checkpoints", None))
    if progress.offered and said.says(book.keep_plan):
        spoken.append(("keep_plan", None))
    agrees = said.says(book.approve) and not said.mentions(book.reservations)
    if agrees and progress.waiting:
        named = said.captures(book.approve)[:_MOST_SPOKEN_STAGES]
        spoken += [("approve", stage) for stage in named] or [("approve", None)]
    elif said.says(book.accept_plan) or (agrees and progress.furthest is None):
        spoken.append(("accept_plan", None))
    for command, stage in spoken:
        on_plan_command(context, command, stage, by)


def on_plan_command(
    context: EventContext, command: PlanCommand, given_stage: str | None, by: str | None
) -> None:
    progress = context.session.progress
    pipeline = context.policy.pipelines.get(progress.pipeline) if progress else None
    if not progress or not pipeline:
        context.refuse(command, "This session has no pipeline.")
        return
    stage = spelled(given_stage, pipeline)
    if stage is None and (given_stage or command in _NEEDS_A_STAGE):
        problem = f"It needs one of the stages {', '.join(pipeline.stages)}."
        context.refuse(command, problem, allowed=list(pipeline.stages))
        return
    try:
        if command == "approve":
            _approve(context, progress, stage, by)
        else:
            stage = _change_plan(progress, pipeline, command, stage)
            progress.note(command, stage, context.time, by)
            publish_plan(context, progress)
    except _Refused as refusal:
        context.refuse(command, str(refusal), stage=stage)


def _approve(context: EventContext, progress: Progress, stage: str | None, by: str | None) -> None:
    stages = [waiting for waiting in progress.waiting if stage in (None, waiting)]
    if not stages:
        raise _Refused(
            f"Stage {stage} is not waiting for approval." if stage else "No stage is waiting for approval."
        )
    progress.approved = list(dict.fromkeys(progress.approved + stages))
    _stop_waiting(progress, stages)
    for approved in stages:
        progress.note("approve", approved, context.time, by)
    if not progress.skipped:
        context.session.ladder.release("CHECKPOINT_SKIPPED")
    context.confirm("approve", f"A person has approved stage {', '.join(stages)}.", by=by, stage=stage)


def _change_plan(
    progress: Progress, pipeline: Pipeline, command: PlanCommand, stage: str | None
) -> str | None:
    """Returns the stage that the command turned out to be about."""
    if command in _ANSWERS_AN_OFFER:
        if not progress.offered:
            raise _Refused("No checkpoint is on offer.")
        stage = stage if command == "add_other" else progress.offered
    match command:
        case "add_checkpoint" | "add" | "add_other" if stage:
            if not progress.can_become_checkpoint(stage, pipeline):
                raise _Refused(f"Stage {stage} cannot be a checkpoint, or is already past.")
            progress.checkpoints = in_order([*progress.checkpoints, stage], pipeline)
        case "all_checkpoints":
            more = [stage for stage in pipeline.stages if progress.can_become_checkpoint(stage, pipeline)]
            progress.checkpoints = in_order(progress.checkpoints + more, pipeline)
        case "remove_checkpoint" if stage:
            if stage in pipeline.required or stage not in progress.checkpoints:
                raise _Refused(f"Stage {stage} is required, or is no checkpoint.")
            _remove(progress, pipeline, [stage])
        case "full_auto":
            _remove(progress, pipeline, [one for one in progress.checkpoints if one not in pipeline.required])
    if command in _ANSWERS_AN_OFFER or progress.offered in progress.checkpoints:
        progress.offered = None
    return stage


def _remove(progress: Progress, pipeline: Pipeline, stages: list[str]) -> None:
    locks_after = min(map(pipeline.position, pipeline.required), default=0)
    if pipeline.position(progress.furthest) > locks_after:
        raise _Refused(
            f"No checkpoint can be removed once a stage after {pipeline.stages[locks_after]} has started."
        )
    progress.checkpoints = [stage for stage in progress.checkpoints if stage not in stages]
    _stop_waiting(progress, stages)


def _stop_waiting(progress: Progress, stages: list[str]) -> None:
    progress.waiting = [stage for stage in progress.waiting if stage not in stages]
    progress.skipped = [stage for stage in progress.skipped if stage not in stages]
