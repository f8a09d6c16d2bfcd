from spiralwatch.model.signals import RecentStep
from spiralwatch.notify.router import GATHER_SECONDS, Router
from tests.support.sample_signals import alert, cleared


def critical(session, failure="HTTP 503 from billing", **changes):
    step = RecentStep(step=6, tool="fetch", args="{}", result=failure, failed=True, call_id="c")
    fields = {"type": "spiral_critical", "session_id": session, "recent_steps": [step]}
    return alert(**fields | changes)


def over(session):
    return cleared(session_id=session, reason="recovered")


def notice_of(*alerts):
    router = Router()
    for offset, signal in enumerate(alerts):
        router.hear(signal, 0, offset, 0, 0)
    [notice] = router.due(GATHER_SECONDS)
    return notice
