"""The table: medians over the rounds, their spread, and the ratio to the peer within each round."""

import statistics
from itertools import pairwise

from tests.benchmarks.gateway import HISTORIES
from tests.benchmarks.history import SIZES
from tests.benchmarks.hooks import SETUPS
from tests.benchmarks.listing import OURS, THEIRS
from tests.benchmarks.scale import FEW, MANY
from tests.benchmarks.stage import FIRST_RELEASE

_WORKER = "spiralwatch events per CPU-second"

# What is measured, the peer, our figure, the peer's figure, and the bar on ours divided by theirs.
_ROWS = [
    ("Events per CPU-second", "a bare decoding loop", _WORKER, "ceiling events per CPU-second", "≥", 1 / 7),
    ("Events per CPU-second", "a plain Faust agent", _WORKER, "plain_faust events per CPU-second", "≥", 8),
    ("Events per CPU-second", "Quix Streams", _WORKER, "quix events per CPU-second", "≥", 2),
    (
        "Events per CPU-second",
        "the first release",
        _WORKER,
        f"{FIRST_RELEASE} events per CPU-second",
        "≥",
        2 / 3,
    ),
    ("Guard, µs a tool call", "unwedge", "guard µs", "unwedge µs", "≤", 1 / 25),
    (
        "The same, on the runs of `--agent`",
        "unwedge",
        "one agent's guard µs",
        "one agent's unwedge µs",
        "≤",
        1 / 20,
    ),
    ("Two workers, events a second", "one worker", "two workers' full load", "full load", "≥", 1.6),
    ("Cores that those two use", "the broker", "two workers' cores", "broker's cores", None, None),
    ("Event to alert, p50 ms", "a bare echo", "spiralwatch p50 ms", "echo p50 ms", "≤", 3),
    ("Event to alert, p99 ms", "a bare echo", "spiralwatch p99 ms", "echo p99 ms", "≤", 10),
    (
        f"{MANY:,} slow sessions, events per CPU-second",
        f"{FEW:,} sessions",
        f"{MANY} sessions, events per CPU-second",
        f"{FEW} sessions, events per CPU-second",
        "≥",
        0.7,
    ),
    (f"{MANY:,} sessions, GB resident", "", "resident GB", None, "≤", 2),
    ("Changelog bytes per event, before compression", "", "changelog bytes per event", None, None, None),
    ("The same, as the broker stores them", "", "compressed changelog bytes per event", None, "≤", 1200),
    ("Stored bytes per session, p99", "", "state p99 bytes", None, "≤", 12_000),
    (f"Recovery of {MANY:,} sessions, s", "a bare read", "recovery seconds", "bare read seconds", "≤", 4),
    ("A 1 MB result, ms", "a 100 KB result", "1 MB ms", "100 KB ms", "≤", 12),
    (
        f"A page of the list, CPU ms, of {OURS:,} open episodes",
        f"the first release, of {THEIRS:,}",
        "list ms",
        "first release's list ms",
        "≤",
        1 / 20,
    ),
    *(
        (
            f"A report on {more:,} episodes, s",
            f"{fewer:,} episodes",
            f"report s, {more}",
            f"report s, {fewer}",
            "≤",
            15,
        )
        for fewer, more in pairwise(SIZES)
    ),
    *(
        (
            f"A verdict during the largest report, {name} ms",
            "no report",
            f"verdict {name} ms during a report",
            f"verdict {name} ms with no report",
            "≤",
            bar,
        )
        for name, bar in (("p50", 2), ("p99", 3), ("worst", 5))
    ),
    (
        f"A scrape with {SIZES[-1]:,} episodes, ms",
        f"{SIZES[0]:,} episodes",
        f"scrape ms, {SIZES[-1]}",
        f"scrape ms, {SIZES[0]}",
        "≤",
        2,
    ),
    *(
        (f"A step of `{setup}`, p50 ms", "no hooks", f"{setup} hooked ms", f"{setup} bare ms", None, None)
        for setup in SETUPS
    ),
    *(
        (
            f"A request of {calls} calls through LiteLLM, p50 ms",
            "no guardrail",
            f"gateway ms, {calls} calls",
            f"bare proxy ms, {calls} calls",
            None,
            None,
        )
        for calls in HISTORIES
    ),
    ("An event in no group, µs", "before there were groups", "ungrouped µs", "before groups µs", "≤", 1.05),
    (
        "A group of 10,000 sessions, stored bytes",
        "2,000 sessions",
        "large group bytes",
        "small group bytes",
        "≤",
        1.05,
    ),
    (
        "Different tasks, MB resident at the end",
        "after a fifth",
        "tasks MB, all",
        "tasks MB, a fifth",
        "≤",
        1.25,
    ),
    ("Different tasks, most stored", "`--max-sessions`", "tasks most stored", "tasks cap", None, None),
    ("Different tasks, runs per CPU-second", "", "task runs per CPU-second", None, None, None),
    ("Judging on the kernel, µs an event", "pure Python", "kernel µs", "twins µs", None, None),
    (
        "Runs whose signals, signs or state differ between those two",
        "",
        "runs unlike the twins'",
        None,
        "≤",
        0,
    ),
]


def table(rounds):
    header = "| Measure | spiralwatch | Compared with | Its figure | Ratio | Bar | |"
    lines = [header, "|---|--:|---|--:|--:|--:|---|"]
    for title, peer, ours, theirs, sign, bar in _ROWS:
        if ours in rounds[0]:
            judged = statistics.median(one[ours] / (one[theirs] if theirs else 1) for one in rounds)
            shown = _ratio if theirs else _number
            verdict = "met" if sign and (judged >= bar if sign == "≥" else judged <= bar) else "**missed**"
            cells = [title, _spread(rounds, ours), peer, _spread(rounds, theirs)]
            cells.append(shown(judged) if theirs else "")
            cells += [f"{sign} {shown(bar)}", verdict] if sign else ["", ""]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _spread(rounds, name):
    if name is None:
        return ""
    values = [one[name] for one in rounds]
    median, low, high = map(_number, (statistics.median(values), min(values), max(values)))
    return median if low == high else f"{median} ({low} to {high})"


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(value):
    return f"1/{1 / value:.3g}" if value < 0.5 else f"{value:.3g}"
