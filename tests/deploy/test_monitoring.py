import json
import re
import sys
from pathlib import Path

import pytest

from tests.deploy.files import DASHBOARDS, DEPLOY, PANELS, ROOT, load, run

ROUTES = DEPLOY / "alertmanager" / "alertmanager.yml"
ALERTS = {
    rule["alert"]: rule["labels"]["severity"]
    for group in load("prometheus/rules.yml")["groups"]
    for rule in group["rules"]
    if "alert" in rule
}
FROM_NOTIFY = ("SessionSpiral", "GroupSpiral", "SpiralStorm")
PAGING = {"SpiralwatchPipelineDown", "SpiralwatchPipelineStalled", "SpiralwatchServerDown"}


def receiver(*labels):
    return run("amtool", "config", "routes", "test", f"--config.file={ROUTES}", *labels).strip()


def test_the_configurations_are_accepted():
    assert "rules found" in run("promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    assert "SUCCESS" in run("amtool", "check-config", ROUTES)


def test_the_rules_pass_their_cases():
    cases = Path(__file__).with_name("rules_test.yml")
    assert "SUCCESS" in run("promtool", "test", "rules", cases)
    assert set(re.findall(r"Spiralwatch\w+", cases.read_text())) == set(ALERTS)


@pytest.mark.parametrize(
    ("name", "severity"),
    [*ALERTS.items(), *((f"Spiralwatch{name}", "critical") for name in FROM_NOTIFY)],
)
def test_each_alert_has_its_receiver_and_its_runbook_entry(name, severity):
    assert receiver(f"alertname={name}", f"severity={severity}") == ("pager" if name in PAGING else "chat")
    assert f"### {name}\n" in (ROOT / "docs" / "on-call.md").read_text()


def test_an_observed_alert_reaches_no_one():
    assert receiver("alertname=SpiralwatchSessionSpiral", "severity=critical", "mode=observe") == "nobody"


def test_the_dashboards_are_current(tmp_path):
    run(sys.executable, DEPLOY / "grafana" / "dashboards.py", tmp_path)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in DASHBOARDS}


def test_two_servers_with_one_history_are_counted_once(tmp_path):
    held = {
        'cost_usd{agent="a"': 3,
        'cost_usd{agent="b"': 4,
        'label_cost_usd{label="team", value="x"': 7,
        'episodes{agent="a", outcome="recovered"': 1,
        'episodes{agent="a", outcome="ended"': 3,
        'episodes{agent="a", outcome="false_alarm"': 5,
    }
    expected = {"Wasted cost": 7, "Wasted cost by $label, all agents": 7, "False alarms": 5}
    expected["Loops that the agent got out of"] = 0.25
    panels = json.loads((DEPLOY / "grafana" / "dashboards" / "history.json").read_text())["panels"]
    queries = {panel["title"]: panel["targets"][0]["expr"] for panel in panels}
    case = {
        "interval": "1m",
        "input_series": [
            {"series": f'spiralwatch_history_{series}, instance="{server}"}}', "values": str(value)}
            for series, value in held.items()
            for server in (1, 2)
        ],
        "promql_expr_test": [
            {
                "expr": f"sum({queries[title]})".replace("$agent", ".*").replace("$label", "team"),
                "exp_samples": [{"labels": "{}", "value": value}],
            }
            for title, value in expected.items()
        ],
    }
    (tmp_path / "case.yml").write_text(json.dumps({"tests": [case]}))
    assert "SUCCESS" in run("promtool", "test", "rules", tmp_path / "case.yml")


def test_every_panel_uses_the_provisioned_source():
    [source] = load("grafana/provisioning/datasources/prometheus.yaml")["datasources"]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {source["uid"]}
