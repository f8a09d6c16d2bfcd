"""Judges the session's budget, whichever kind of event spent it."""

from spiralwatch.core.report import Findings, Report
from spiralwatch.detectors.actions import ON_SPENDING
from spiralwatch.detectors.actions.budget import Spending, has_budget, uses
from spiralwatch.detectors.meter import Meter


def check_budget(report: Report, before: Meter) -> Findings:
    session, profile = report.session, report.profile
    if not has_budget(profile) or "BUDGET" in profile.disabled:
        return {}
    spending = Spending(session.budget_granted, before, session.meter)
    for use in uses(spending, profile):
        is_near = profile.budget_near_share <= round(use.used / use.limit, 9) <= 1
        if is_near and use.measure not in session.budgets_near:
            session.budgets_near.append(use.measure)
            report.advise("budget_near", "wrap_up", f"The session has used {use}.", **use._asdict())
    return report.detect(ON_SPENDING, spending)
