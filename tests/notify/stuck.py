from spiralwatch.model.signals import RecentStep
from spiralwatch.notify.dispatcher import GATHER_SECONDS, Dispatcher
from tests.support.sample_signals import alert, cleared


def critical(session, failure="HTTP 503 from billing", **changes):
    step = RecentStep(step=6, tool="fetch", args="{}", result=failure, failed=True, call_id="c")
    fields = {"type": "spiral_critical", "session_id": session, "recent_steps": [step]}
    return alert(**fields | changes)


def over(session):
    return cleared(session_id=session, reason="recovered")


def notice_of(*alerts):
    dispatcher = Dispatcher()
    for offset, signal in enumerate(alerts):
        dispatcher.hear(signal, 0, offset, 0, 0)
    [notice] = dispatcher.due(GATHER_SECONDS)
    return notice
