"""What a running pipeline shows that its plan did not foresee."""

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.oversight.progress import StageReport
from spiralwatch.model.thresholds import Profile


def _adaptation(seen: StageReport, _profile: Profile) -> Finding | None:
    progress, pipeline = seen.progress, seen.pipeline
    furthest = pipeline.position(progress.furthest)
    too_late = pipeline.no_offers_from is not None and furthest >= pipeline.position(pipeline.no_offers_from)
    if too_late or progress.offers >= pipeline.max_offers:
        return None
    triggers = [one for one in pipeline.triggers if one.holds(seen.stage, seen.measures)]
    causes = [(f"{one.measure} is {one.wanted}", one.offer) for one in triggers]
    if (seen.share_of_estimate or 0) > pipeline.overrun_factor:
        causes.append((f"it took over {pipeline.overrun_factor:g} times its estimate", None))
    open_stages = [
        s for s in pipeline.stages[furthest + 1 :] if s not in (*progress.checkpoints, *pipeline.never)
    ]
    for cause, wanted in causes:
        if offer := next((stage for stage in open_stages if wanted in (None, stage)), None):
            return Proposal(
                f"At stage {seen.stage}, {cause}. A checkpoint can be added at stage {offer}.",
                {"stage": offer, "seen_at": seen.stage, "cause": cause},
                action="offer_checkpoint",
                options=("add", "add_other", "keep_plan"),
            )
    return None


def _gate_required(seen: StageReport, _profile: Profile) -> Finding | None:
    for gate in seen.pipeline.gates:
        if gate.when and gate.stage not in seen.progress.gates and gate.when.holds(seen.stage, seen.measures):
            summary = (
                f"The gate at stage {gate.stage} must run, since {gate.when.measure} is {gate.when.wanted}."
            )
            return Proposal(summary, {"stage": gate.stage}, action="run_gate")
    return None


def _ahead_of_estimate(seen: StageReport, _profile: Profile) -> Finding | None:
    share = seen.share_of_estimate
    if not seen.completed or share is None or share >= seen.pipeline.early_factor:
        return None
    summary = f"Stage {seen.stage} took {share:.0%} of its estimate. The checkpoints stay as they are."
    return Proposal(summary, {"stage": seen.stage, "share_of_estimate": round(share, 3)}, action="continue")


def _weak_thesis(seen: StageReport, _profile: Profile) -> Finding | None:
    for check in seen.pipeline.checks:
        if check.holds(seen.stage, seen.measures):
            summary = f"At stage {seen.stage}, {check.measure} is {check.wanted}. A person should decide."
            return Proposal(
                summary, {"stage": seen.stage}, action="decide", options=check.options, reason=check.reason
            )
    return None


SURPRISES = (
    Detector(
        pattern="adaptation",
        finds="A stage trips one of its pipeline's triggers, or overruns its estimate. A checkpoint is "
        "offered at the next stage without one, twice at most.",
        example="Stage 3 of `literature_review` reports 7 sections.",
        thresholds=(),
        false_alarms="The estimate was a poor one.",
        check=_adaptation,
    ),
    Detector(
        pattern="gate_required",
        finds="A measure calls for a gate that the plan left out.",
        example="Stage 7 of `literature_review` reports an `added_share` of 0.2.",
        thresholds=(),
        false_alarms="None known.",
        check=_gate_required,
    ),
    Detector(
        pattern="ahead_of_estimate",
        finds="A stage completes in under half its estimate. No checkpoint is removed.",
        example="A stage estimated at ten minutes takes four.",
        thresholds=(),
        false_alarms="The estimate was a poor one.",
        check=_ahead_of_estimate,
    ),
    Detector(
        pattern="weak_thesis",
        finds="One of a pipeline's `checks` holds. The advice has the check's own reason and options; "
        "this one is that of `literature_review`.",
        example="Stage 7.5 reports `coherent` false.",
        thresholds=(),
        false_alarms="It is the agent's own word.",
        check=_weak_thesis,
    ),
)
