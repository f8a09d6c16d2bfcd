"""Judges planning, and what a person says during it."""

from spiralwatch.core import escalation
from spiralwatch.core.report import Report
from spiralwatch.detectors.planning import PLANNING_ADVICE, PLANNING_ALERTS, REPLY_ADVICE, REPLY_ALERTS
from spiralwatch.detectors.planning.plan import Plan
from spiralwatch.detectors.planning.replies import Replies
from spiralwatch.model.events import Message, Planning


def on_planning(report: Report, event: Planning) -> None:
    session = report.session
    plan = session.plan = session.plan or Plan()
    step = plan.add(event, report.policy)
    report.advise_on(report.detect(PLANNING_ADVICE, step))
    escalation.alert_alone(report, report.detect(PLANNING_ALERTS, step))


def on_planning_reply(report: Report, event: Message, plan: Plan) -> None:
    session = report.session
    replies = session.replies = session.replies or Replies()
    reply = replies.add(event, plan.phase, report.pause_ms, report.policy.phrases)
    report.advise_on(report.detect(REPLY_ADVICE, reply))
    escalation.alert_alone(report, report.detect(REPLY_ALERTS, reply))
