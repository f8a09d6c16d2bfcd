"""Made-up reports, for the tests of how one is shown."""

from datetime import UTC, datetime, timedelta

from spiralwatch.model.history import Arm, Comparison, Estimate, Period, Row, WasteReport

UNTIL = datetime(2026, 3, 15, 9, 30, tzinfo=UTC)
_AMOUNTS = ("episodes", "sessions", "steps", "tokens", "cost_usd", "unpriced_tokens")


def row(group, **fields):
    amounts = {"episodes": 3, "sessions": 2, "steps": 40, "tokens": 12_000, "cost_usd": 1.25}
    seen = {"first_seen": UNTIL - timedelta(days=5), "last_seen": UNTIL - timedelta(hours=2)}
    return Row(**{"group": group, "recovered": 0.5, "unpriced_tokens": 0} | amounts | seen | fields)


def report(*rows, days=(1,), **fields):
    """`days` has the weight of each day, the latest last."""
    total = row("total", **{name: sum(getattr(one, name) for one in rows) for name in _AMOUNTS})
    since = UNTIL.replace(hour=0, minute=0) - timedelta(days=len(days) - 1)
    periods = [
        Period(
            start=since + timedelta(days=number),
            cost_usd=total.cost_usd * weight / sum(days),
            **{name: getattr(total, name) * weight // sum(days) for name in ("episodes", "steps", "tokens")},
        )
        for number, weight in enumerate(days)
    ]
    usual = {"by": "agent", "false_alarms": 0, "lone_alerts": 0, "period_hours": 24, "hold_outs": []}
    return WasteReport(since=since, until=UNTIL, rows=rows, total=total, periods=periods, **usual | fields)


def _estimates(**triples):
    return {name: Estimate(value=value, low=low, high=high) for name, (value, low, high) in triples.items()}


HELPED = Comparison(
    agent="coder",
    warned=Arm(
        sessions=412,
        **_estimates(recovered=(0.71, 0.66, 0.75), steps=(9.4, 8.6, 10.2), cost_usd=(0.21, 0.18, 0.24)),
    ),
    held_out=Arm(
        sessions=48,
        **_estimates(recovered=(0.35, 0.23, 0.5), steps=(21, 16.5, 25.5), cost_usd=(0.3, 0.17, 0.43)),
    ),
    **_estimates(recovered=(0.36, 0.21, 0.49), steps=(-11.6, -16.2, -7), cost_usd=(-0.09, -0.22, 0.04)),
    conclusion="Warned sessions recover more often and waste fewer steps.",
)
TOO_FEW = Comparison(
    agent="poller",
    warned=HELPED.warned,
    held_out=Arm(sessions=0, recovered=None, steps=None, cost_usd=None),
    recovered=None,
    steps=None,
    cost_usd=None,
    conclusion="There are too few sessions to tell.",
)
