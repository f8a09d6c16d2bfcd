"""Judges planning, and what a person says during it."""

from spiralwatch.core import escalation
from spiralwatch.core.context import EventContext
from spiralwatch.detectors.planning import PLANNING_ADVICE, PLANNING_ALERTS, REPLY_ADVICE, REPLY_ALERTS
from spiralwatch.detectors.planning.plan import Plan
from spiralwatch.detectors.planning.replies import Replies
from spiralwatch.model.events import Message, Planning


def on_planning(context: EventContext, event: Planning) -> None:
    session = context.session
    plan = session.plan = session.plan or Plan()
    step = plan.add(event, context.policy)
    context.advise_on(context.detect(PLANNING_ADVICE, step))
    escalation.alert_alone(context, context.detect(PLANNING_ALERTS, step))


def on_planning_reply(context: EventContext, event: Message, plan: Plan) -> None:
    session = context.session
    replies = session.replies = session.replies or Replies()
    reply = replies.add(event, plan.phase, context.pause_ms, context.policy.phrases)
    context.advise_on(context.detect(REPLY_ADVICE, reply))
    escalation.alert_alone(context, context.detect(REPLY_ALERTS, reply))
