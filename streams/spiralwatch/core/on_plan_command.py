"""Carries out the commands that approve a checkpoint or change a pipeline's plan."""

from spiralwatch.core.on_stage import publish_plan
from spiralwatch.core.report import Report
from spiralwatch.detectors.oversight.progress import Progress, in_order, spelled
from spiralwatch.detectors.speech import stated
from spiralwatch.model.events import PlanCommand
from spiralwatch.model.pipeline import Pipeline
from spiralwatch.text.words import Utterance

_NEEDS_A_STAGE = ("add_checkpoint", "add_other", "remove_checkpoint")
_ANSWERS_AN_OFFER = ("add", "add_other", "keep_plan")
_MOST_SPOKEN_STAGES = 8


class _Refused(Exception):
    pass


def on_plan_words(report: Report, said: Utterance, progress: Progress, by: str) -> None:
    book = report.policy.phrases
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
        on_plan_command(report, command, stage, by)


def on_plan_command(report: Report, command: PlanCommand, given_stage: str | None, by: str | None) -> None:
    progress = report.session.progress
    pipeline = report.policy.pipelines.get(progress.pipeline) if progress else None
    if not progress or not pipeline:
        report.refuse(command, "This session has no pipeline.")
        return
    stage = spelled(given_stage, pipeline)
    if stage is None and (given_stage or command in _NEEDS_A_STAGE):
        problem = f"It needs one of the stages {', '.join(pipeline.stages)}."
        report.refuse(command, problem, allowed=list(pipeline.stages))
        return
    try:
        if command == "approve":
            _approve(report, progress, stage, by)
        else:
            stage = _change_plan(progress, pipeline, command, stage)
            progress.note(command, stage, report.time, by)
            publish_plan(report, progress)
    except _Refused as refusal:
        report.refuse(command, str(refusal), stage=stage)


def _approve(report: Report, progress: Progress, stage: str | None, by: str | None) -> None:
    stages = [waiting for waiting in progress.waiting if stage in (None, waiting)]
    if not stages:
        raise _Refused(
            f"Stage {stage} is not waiting for approval." if stage else "No stage is waiting for approval."
        )
    progress.approved = list(dict.fromkeys(progress.approved + stages))
    _stop_waiting(progress, stages)
    for approved in stages:
        progress.note("approve", approved, report.time, by)
    if not progress.skipped:
        report.session.ladder.release("CHECKPOINT_SKIPPED")
    report.confirm("approve", f"A person has approved stage {', '.join(stages)}.", by=by, stage=stage)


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
