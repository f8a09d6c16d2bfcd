"""Writes the JSON files in dashboards/: `python deploy/grafana/dashboards.py [FOLDER]`.

History equals `spiralwatch report`, whatever the time range. The others' totals are Prometheus's estimates,
and count waste only once an episode has cleared. Fleet includes agents in `observe` mode.
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SOURCE = {"type": "prometheus", "uid": "spiralwatch-prometheus"}
GRID_WIDTH = 24
AGENT = '{agent=~"$agent"}'
LABEL = '{label="$label"}'
WORKERS = '{job="spiralwatch-worker"}'


def counted(counter: str, window: str, by: str = "", where: str = AGENT) -> str:
    """increase() for counters that appear with their first count, which increase() alone would miss."""
    series = f"spiralwatch_{counter}_total{where}"
    newborn = f"max_over_time({series}[{window}]) unless last_over_time({series}[1h] offset {window})"
    return f"sum by ({by}) (({newborn}) or increase({series}[{window}]))"


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(spiralwatch_{counter}[$__rate_interval]))"


def increase(counter: str, window: str, by: str = "") -> str:
    return f"sum by ({by}) (increase(spiralwatch_{counter}_total[{window}]))"


def in_history(gauge: str, by: str, where: str = AGENT) -> str:
    """Each server reports the whole history, so a sum would count it once for each."""
    return f"max by ({by}) (spiralwatch_history_{gauge}{where})"


def outcomes(pattern: str) -> str:
    return f'{{agent=~"$agent", outcome=~"{pattern}"}}'


def panel(kind: str, title: str, queries: dict[str, str], unit: str) -> Json:
    """`queries` maps each legend to its PromQL."""
    over_time = kind == "timeseries"
    return {
        "type": kind,
        "title": title,
        "datasource": SOURCE,
        "fieldConfig": {"defaults": {"unit": unit, "min": 0, "color": {"mode": "palette-classic"}}},
        "targets": [
            {
                "refId": chr(ord("A") + number),
                "expr": query,
                "legendFormat": legend,
                "range": over_time,
                "instant": not over_time,
            }
            for number, (legend, query) in enumerate(queries.items())
        ],
    }


def stat(title: str, query: str, unit: str = "short") -> Json:
    return panel("stat", title, {title: query}, unit)


def graph(title: str, queries: dict[str, str], unit: str = "short") -> Json:
    return panel("timeseries", title, queries, unit)


def ranking(title: str, counter: str, by: str, unit: str = "short", where: str = AGENT) -> Json:
    return top_ten(title, counted(counter, "$__range", by, where), by, unit)


def top_ten(title: str, query: str, by: str, unit: str) -> Json:
    bars = panel("bargauge", title, {"{{" + by + "}}": f"sort_desc(topk(10, {query}))"}, unit)
    if unit == "percentunit":
        bars["fieldConfig"]["defaults"]["max"] = 1
    # Or a lone bar would have no name.
    bars["fieldConfig"]["defaults"]["displayName"] = "${__field.labels." + by + "}"
    return bars | {"options": {"orientation": "horizontal", "displayMode": "basic"}}


def recovery(recovered: str, over: str) -> Json:
    return top_ten("Loops that the agent got out of", f"{recovered} / ({over} > 0)", "agent", "percentunit")


def dashboard(name: str, rows: list[list[Json]], variables: list[Json]) -> Json:
    panels: list[Json] = []
    top = 0
    for row in rows:
        width, height = GRID_WIDTH // len(row), 4 if row[0]["type"] == "stat" else 8
        for column, content in enumerate(row):
            place = {"x": column * width, "y": top, "w": width, "h": height}
            panels.append({"id": len(panels) + 1, **content, "gridPos": place})
        top += height
    return {
        "uid": f"spiralwatch-{name}",
        "title": f"spiralwatch: {name}",
        "tags": ["spiralwatch"],
        "links": [{"type": "dashboards", "tags": ["spiralwatch"], "keepTime": True}],
        "schemaVersion": 39,
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "10s",
        "templating": {"list": variables},
        "panels": panels,
    }


AGENT_CHOICE = {
    "name": "agent",
    "label": "Agent (alerts and waste)",
    "type": "query",
    "datasource": SOURCE,
    "query": "label_values(spiralwatch_alerts_total, agent)",
    "refresh": 2,
    "multi": True,
    "includeAll": True,
    "allValue": ".*",
    "current": {"text": "All", "value": "$__all"},
}
LABEL_CHOICE = {
    "name": "label",
    "label": "Cost label",
    "type": "query",
    "datasource": SOURCE,
    "query": 'label_values({__name__=~"spiralwatch_.+_label_cost_usd.*"}, label)',
    "refresh": 2,
}
SPIRALLING = "sum(spiralwatch_sessions_spiralling)"
LIVE = "sum(spiralwatch_sessions_live)"
RECOVERED = 'sum(increase(spiralwatch_episodes_cleared_total{outcome="recovered"}[$__range]))'
FLEET = [
    [
        stat("Looping now", SPIRALLING),
        stat("Live sessions", LIVE),
        stat("Wasted cost", counted("wasted_cost_usd", "$__range"), "currencyUSD"),
        stat("Wasted tokens", counted("wasted_tokens", "$__range")),
        stat("Wasted steps", counted("wasted_steps", "$__range")),
        stat("Recoveries", RECOVERED),
    ],
    [
        graph("Sessions", {"looping": SPIRALLING, "live": LIVE}),
        graph("Alerts in 5 minutes", {"{{agent}} {{severity}}": counted("alerts", "5m", "agent, severity")}),
    ],
    [
        ranking("Alerts by pattern", "patterns", "pattern"),
        ranking("Alerts by agent", "alerts", "agent"),
        ranking("Wasted cost by agent", "wasted_cost_usd", "agent", "currencyUSD"),
    ],
    [
        ranking("Wasted cost by $label, all agents", "wasted_label_cost_usd", "value", "currencyUSD", LABEL),
        recovery(
            counted("agent_episodes", "$__range", "agent", outcomes("recovered")),
            counted("agent_episodes", "$__range", "agent"),
        ),
        graph("False alarms in 5 minutes", {"{{agent}}": counted("false_alarms", "5m", "agent")}),
    ],
    [
        graph("Patterns in 5 minutes", {"{{pattern}}": counted("patterns", "5m", "pattern")}),
        graph(
            "Episodes cleared in 5 minutes", {"{{outcome}}": increase("episodes_cleared", "5m", "outcome")}
        ),
    ],
    [
        graph(
            "Group alerts in 5 minutes, all agents",
            {"{{kind}} {{severity}}": increase("group_alerts", "5m", "kind, severity")},
        ),
        graph(
            "Cost wasted by groups in 5 minutes, all agents",
            {"{{kind}}": increase("group_wasted_cost_usd", "5m", "kind")},
            "currencyUSD",
        ),
        graph(
            "Silences in 5 minutes, all agents",
            {
                "{{severity}}": increase("silences", "5m", "severity"),
                "over: {{outcome}}": increase("silences_ended", "5m", "outcome"),
            },
        ),
    ],
]


def episodes(pattern: str, by: str = "") -> str:
    return f"sum by ({by}) ({in_history('episodes', 'agent, outcome', outcomes(pattern))})"


OVER = "recovered|user_turn|operator|ended|expired"
COST_BY_AGENT = in_history("cost_usd", "agent")
COST_BY_LABEL = in_history("label_cost_usd", "value", LABEL)
HISTORY = [
    [
        stat("Wasted cost", f"sum({COST_BY_AGENT})", "currencyUSD"),
        stat("Loops that are over", episodes(OVER)),
        stat("Open", episodes("open")),
        stat("False alarms", episodes("false_alarm")),
    ],
    [
        top_ten("Wasted cost by agent", COST_BY_AGENT, "agent", "currencyUSD"),
        top_ten("Wasted cost by $label, all agents", COST_BY_LABEL, "value", "currencyUSD"),
        recovery(episodes("recovered", "agent"), episodes(OVER, "agent")),
    ],
    [
        graph("Wasted cost in the history", {"{{agent}}": COST_BY_AGENT}, "currencyUSD"),
        graph("Episodes in the history", {"{{outcome}}": episodes(".+", "outcome")}),
    ],
]
# The workers' counters forget an agent at a restart.
PAST_AGENT_CHOICE = AGENT_CHOICE | {
    "label": "Agent",
    "query": "label_values(spiralwatch_history_episodes, agent)",
}

DELAYS = rate("signal_delay_seconds_bucket", "le")
PIPELINE = [
    [
        stat("Workers ready", f"sum(spiralwatch_ready{WORKERS})"),
        stat("Events a second", rate("events_total")),
        stat("Lag", "sum(spiralwatch_consumer_lag_records)"),
        stat("Dead letters", increase("dead_letters", "$__range")),
    ],
    [
        graph(
            "Events a second, by type",
            {"{{type}}": rate("events_total", "type"), "(groups' own records)": rate("memos_total")},
        ),
        graph("Lag by worker", {"{{instance}}": "sum by (instance) (spiralwatch_consumer_lag_records)"}),
        graph(
            "Event to signal", {f"p{p}": f"histogram_quantile({p / 100}, {DELAYS})" for p in (50, 99)}, "s"
        ),
    ],
    [
        graph("Dead letters in 5 minutes", {"{{reason}}": increase("dead_letters", "5m", "reason")}),
        graph("Rebalances in 5 minutes", {"{{instance}}": increase("rebalances", "5m", "instance")}),
        graph(
            "Irregularities a second",
            {
                "redelivered": rate("redeliveries_total"),
                "forwarded": rate("forwarded_records_total"),
                "keyless": rate("keyless_records_total"),
                "evicted": rate("sessions_evicted_total"),
                "detector faults": rate("detector_faults_total"),
            },
        ),
    ],
    [
        graph("Sessions and groups stored", {"{{instance}}": "spiralwatch_sessions_stored"}),
        graph("Cores used", {"{{instance}}": f"rate(process_cpu_seconds_total{WORKERS}[$__rate_interval])"}),
        graph("Memory", {"{{instance}}": f"process_resident_memory_bytes{WORKERS}"}, "bytes"),
    ],
]

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_suffix("")
    for name, rows, variables in (
        ("fleet", FLEET, [AGENT_CHOICE, LABEL_CHOICE]),
        ("history", HISTORY, [PAST_AGENT_CHOICE, LABEL_CHOICE]),
        ("pipeline", PIPELINE, []),
    ):
        (folder / f"{name}.json").write_text(json.dumps(dashboard(name, rows, variables), indent=2) + "\n")
