"""Finds a cause in an alert of a release whose alerts had none."""

from spiralwatch.detectors.silent import SILENT
from spiralwatch.fingerprint.failure import last_complaint, signatures
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.model.signals import Alert, Cause, RecentStep


def cause_in(alert: Alert) -> Cause | None:
    """Only excerpts are left of the calls, so a long failure may get another digest than it would today."""
    if "cause" in alert.model_fields_set:
        return alert.cause
    if not (call := _call_in(alert)):
        return None
    if not call.failed:
        return Cause(tool=call.tool, failure=None, example=call.args)
    result = call.result or ""
    _, kind = signatures(denoise(result.encode()), (call.args or "").encode())
    return Cause(tool=call.tool, failure=f"{kind:08x}", example=last_complaint(result) or call.result)


def _call_in(alert: Alert) -> RecentStep | None:
    """The latest call of the tool that the evidence names, or of any; one that failed, if any did."""
    steps = alert.recent_steps
    if not steps or not _is_call(steps[-1]) or any(one.pattern == SILENT.pattern for one in alert.patterns):
        return None
    named = [match.evidence.get("tool") for match in alert.patterns]
    calls = [step for step in steps if step.tool in named] or list(filter(_is_call, steps))
    return next((step for step in reversed(calls) if step.failed), calls[-1])


def _is_call(step: RecentStep) -> bool:
    return step.tool != "iteration" and not (step.call_id is None and step.tool.endswith(" message"))
