import logging
import re
import subprocess

import pytest
from prometheus_client import generate_latest

from spiralwatch.metrics.catalogue import CATALOGUE, FROM_HISTORY, FROM_NOTIFIER, READY
from spiralwatch.metrics.labels import MAX_AGENTS
from spiralwatch.metrics.otlp_senders import OtlpSenders
from spiralwatch.metrics.recorders import ContentMetrics, DetectionMetrics, KafkaMetrics, new_registry
from spiralwatch.model.signals import Wasted
from tests.support.run import Run
from tests.support.sample_signals import alert, cleared, group
from tests.support.tools import require_tool


@pytest.fixture
def registry():
    return new_registry()


@pytest.fixture
def detection(registry):
    return DetectionMetrics(registry)


@pytest.fixture
def kafka(registry):
    return KafkaMetrics(registry)


@pytest.fixture
def value(registry):
    return lambda name, **labels: registry.get_sample_value(f"spiralwatch_{name}", labels)


@pytest.mark.usefixtures("detection", "kafka")
def test_the_catalogue_is_what_is_served(registry):
    ContentMetrics(registry)
    OtlpSenders(registry, logging.getLogger())
    for metric in (READY, *FROM_HISTORY, *FROM_NOTIFIER):  # the endpoint, server and notifier add them
        metric.register(registry)
    served = re.findall(r"^# TYPE (spiralwatch_\w+) (\w+)", generate_latest(registry).decode(), re.M)
    assert sorted(served) == sorted((metric.name, metric.kind) for metric in CATALOGUE)


@pytest.mark.usefixtures("detection", "kafka")
def test_known_series_start_at_zero(value):
    assert value("events_total", type="control") == 0
    assert value("signals_total", type="spiral_critical") == 0
    assert value("alerts_total", severity="critical", agent="unknown", mode="enforce") == 0
    assert value("dead_letters_total", reason="not_json") == 0


def test_events_add_up_and_mark_the_time(detection, value):
    assert value("last_processed_timestamp_seconds") == 0
    detection.count_events({"tool_action": 5, "iteration": 1})
    detection.count_events({"tool_action": 2})
    assert value("events_total", type="tool_action") == 7
    assert value("last_processed_timestamp_seconds") > 0


def test_an_alert_is_counted_by_severity_pattern_and_agent(detection, value):
    detection.count_signal(alert(type="spiral_critical"), delay_seconds=0.25)
    assert value("signals_total", type="spiral_critical") == 1
    assert value("alerts_total", severity="critical", agent="coder", mode="advise") == 1
    assert value("patterns_total", pattern="CYCLE", severity="warning", agent="coder") == 1
    assert value("signal_delay_seconds_sum") == 0.25


def test_an_episode_wastes_its_total_once(detection, value):
    detection.count_signal(alert(wasted=Wasted(steps=3, tokens=300, cost_usd=0.25)))
    detection.count_signal(alert(wasted=Wasted(steps=5, tokens=500, cost_usd=0.5)))
    detection.count_signal(cleared(wasted=Wasted(steps=6, tokens=600, cost_usd=0.75)))
    totals = [value(f"wasted_{unit}_total", agent="coder") for unit in ("steps", "tokens", "cost_usd")]
    assert totals == [6, 600, 0.75]
    assert value("episodes_cleared_total", outcome=cleared().reason) == 1


def test_agents_past_the_cap_share_a_label(detection, value):
    for number in [*range(MAX_AGENTS + 7), 0]:
        detection.count_signal(alert(agent=f"agent-{number}"))
    assert value("alerts_total", severity="warning", agent="agent-0", mode="advise") == 2
    assert value("alerts_total", severity="warning", agent="other", mode="advise") == 7


def test_lag_of_a_lost_partition_is_dropped(kafka, value):
    kafka.set_lag({("events", 0): 4, ("events", 1): 9})
    kafka.set_lag({("events", 1): 2})
    assert value("consumer_lag_records", topic="events", partition="0") is None
    assert value("consumer_lag_records", topic="events", partition="1") == 2


def test_promtool_accepts_the_output_whatever_agents_are_called(registry, detection, kafka):
    detection.count_signal(alert(agent='a"b\\\n\x00\x1b[2J', session_id="private-session"))
    kafka.set_lag({("events", 0): 1})
    text = generate_latest(registry)
    result = subprocess.run([require_tool("promtool"), "check", "metrics"], input=text, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert b"\x1b" not in text
    assert b"private-session" not in text


def test_advice_convergences_and_plans_are_counted():
    registry, run = new_registry(), Run()
    run.send("session_start", pipeline="code_change")
    run.control("accept_plan")
    run.control("deeper")
    run.send("exploration", mode="wandering", goal_met=True)
    metrics = DetectionMetrics(registry)
    for signal in run.signals:
        metrics.count_signal(signal)
    value = registry.get_sample_value
    assert value("spiralwatch_checkpoint_plans_total", {"pipeline": "code_change", "tier": "medium"}) == 1
    assert value("spiralwatch_advice_total", {"advice": "command_refused"}) == 1
    assert (
        value("spiralwatch_convergences_total", {"exploration_mode": "wandering", "cause": "goal_met"}) == 1
    )


def test_waste_that_another_episode_counts_is_left_out(detection, value):
    wasted, overlap = Wasted(steps=6, cost_usd=0.75), Wasted(steps=2, cost_usd=0.25)
    detection.count_signal(cleared(wasted=wasted, overlap=overlap, group=group(), reason="recovered"))
    assert [value(f"wasted_{unit}_total", agent="coder") for unit in ("steps", "cost_usd")] == [4, 0.5]
    assert value("group_wasted_cost_usd_total", kind="group") == 0.5
    assert value("agent_episodes_total", agent="coder", outcome="recovered") == 1


@pytest.mark.parametrize("ended_first", [False, True])
def test_a_false_alarm_is_counted_once_and_wastes_nothing_if_it_was_open(detection, value, ended_first):
    run = Run()
    run.control("false_alarm")  # refused, with nothing to take back
    run.fail(12)
    if ended_first:
        run.send("session_end")
    run.control("false_alarm", episode_id=run.of_type("spiral_critical")[0].episode_id)
    for signal in run.signals:
        detection.count_signal(signal)
    agent = run.signals[-1].agent or "unknown"
    assert value("false_alarms_total", agent=agent) == 1
    assert (value("wasted_steps_total", agent=agent) > 0) == ended_first
    assert value("agent_episodes_total", agent=agent, outcome="operator") == 0


def test_each_chosen_label_accounts_for_the_whole_cost_in_few_series(registry, value):
    detection = DetectionMetrics(registry, cost_labels=["team", "project"])
    for number in range(MAX_AGENTS + 3):
        labels = {"team": f"t{number}", "user": "private"}
        detection.count_signal(cleared(labels=labels, wasted=Wasted(cost_usd=0.5)))

    def cost(label, text):
        return registry.get_sample_value(
            "spiralwatch_wasted_label_cost_usd_total", {"label": label, "value": text}
        )

    assert (cost("team", "t0"), cost("team", "other")) == (0.5, 1.5)
    assert cost("project", "unknown") == value("wasted_cost_usd_total", agent="coder")
    assert b"private" not in generate_latest(registry)
