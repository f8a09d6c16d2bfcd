"""Prints docs/metrics.md: `python -m spiralwatch.metrics.reference > docs/metrics.md`."""

from spiralwatch.metrics.catalogue import CATALOGUE, FROM_HISTORY, Metric
from spiralwatch.metrics.labels import (
    GROUP_KINDS,
    HISTORY_OUTCOMES,
    MAX_AGENT_LENGTH,
    MAX_AGENTS,
    MISSING_PARTS,
    MODES,
    NO_AGENT,
    OTHER_AGENTS,
    OTLP_SIGNALS,
    OUTCOMES,
    SESSION_STATES,
    SEVERITIES,
)
from spiralwatch.model.codec import REFUSAL_REASONS


def render_reference() -> str:
    rows = "\n".join(_row(metric) for metric in CATALOGUE if metric not in FROM_HISTORY)
    history_rows = "\n".join(map(_row, FROM_HISTORY))
    return f"""\
<!-- Written by `python -m spiralwatch.metrics.reference > docs/metrics.md`. -->
# Metrics

A worker serves these on `--metrics-port`, and `serve` on its own port, beside the usual `process_*` metrics.
`notify` has [its own](notify.md#monitoring).

| Path | Answer |
|---|---|
| `/metrics` | The Prometheus text format |
| `/healthz` | 200, or 503 and the reason when the worker should be restarted |
| `/readyz` | 200, or 503 and the reason while the worker cannot handle events |

There is no authentication, so the endpoint listens on loopback unless `--metrics-host` says otherwise.

## Catalogue

Each worker, or server without Kafka, counts its own work. These counters restart from zero with the
process, so read them with `increase()` and sum over workers for the fleet. For figures that outlive a
restart, see [the history](#the-history).

| Metric | Type | Labels | Meaning |
|---|---|---|---|
{rows}

An alert's `wasted` is a running total, so waste is added once, when the episode's `spiral_cleared` is
published. An open episode, or an alert that belongs to no episode, adds nothing. A [group](groups.md)'s
waste goes to its `agent`, less the `overlap` that its members' own episodes count. A false alarm adds no
waste if it is called while the episode is open. A counter cannot fall, so one that is called later stays in.

## The history

`serve` fills these gauges from its history of episodes. They equal the [report](reports.md) over all that the
history holds: open episodes are in, and false alarms have no cost, whenever they were called. With `--db`
they outlive a restart. They fall as old episodes leave the history, so `increase()` does not suit them.

| Metric | Type | Labels | Meaning |
|---|---|---|---|
{history_rows}

Every server on one Kafka cluster reports the same history, so take the `max` over servers, and not the sum.

## Cost by label

`worker --cost-label team --cost-label project` splits the cost by those labels of the sessions. So does
`SPIRALWATCH_COST_LABELS=team,project`, and `serve` takes the same. Each label accounts for the whole cost, so
choose one `label` in a query.

## Labels

No label holds a session id. The history's gauges name the {MAX_AGENTS} dearest agents and values, where the
counters name the first.

| Label | Values |
|---|---|
| `agent` | The first {MAX_AGENTS} agents to alert, cut to {MAX_AGENT_LENGTH} characters; then \
`{OTHER_AGENTS}`. A session that names none is `{NO_AGENT}`. |
| `label` | A name given to `--cost-label` |
| `value` | That label's first {MAX_AGENTS} values, cut in the same way; then `{OTHER_AGENTS}`. A session \
without the label is `{NO_AGENT}`. |
| `severity` | {_code(SEVERITIES)} |
| `kind` | {_code(GROUP_KINDS)}: the [kind of group](groups.md#groups) |
| `mode` | {_code(MODES)}. Leave `observe` out of any rule that pages. |
| `outcome` | {_code(OUTCOMES)}: the `reason` of the `spiral_cleared`. The history also has \
{_code(HISTORY_OUTCOMES[len(OUTCOMES) :])}. |
| `missing` | {_code(MISSING_PARTS)}: what the action lacks. A digest counts as content. A tracer may need \
[content capture](opentelemetry.md#content) turned on. |
| `otlp_signal` | {_code(OTLP_SIGNALS)} |
| `state` | {_code(SESSION_STATES)}: what it was when deleted; `halted` includes held and waiting |
| `reason` | {_code(REFUSAL_REASONS)} |

Series start at zero when their labels are known in advance. Those of a pattern or a named agent appear
with its first alert, which `increase()` cannot see; `spiralwatch_signals_total` has no such gap.
To alert on an agent, compare `spiralwatch_last_alert_timestamp_seconds` with `time()`, as the rules in
[deployment.md](deployment.md#alerts) do.

## Queries

```promql
sum by (type) (rate(spiralwatch_events_total[5m]))
sum by (missing) (rate(spiralwatch_unknown_content_total[5m]))
sum(spiralwatch_sessions_spiralling) / sum(spiralwatch_sessions_live)
sum by (agent) (increase(spiralwatch_wasted_cost_usd_total[1d]))
sum by (value) (increase(spiralwatch_wasted_label_cost_usd_total{{label="team"}}[1d]))
max by (value) (spiralwatch_history_label_cost_usd{{label="team"}})
sum by (agent) (increase(spiralwatch_agent_episodes_total{{outcome="recovered"}}[1d]))
  / sum by (agent) (increase(spiralwatch_agent_episodes_total[1d]))
histogram_quantile(0.99, sum by (le) (rate(spiralwatch_signal_delay_seconds_bucket[5m])))
```
"""


def _row(metric: Metric) -> str:
    return f"| `{metric.name}` | {metric.kind} | {_code(metric.labels)} | {metric.help} |"


def _code(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    print(render_reference(), end="")
