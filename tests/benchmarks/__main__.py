import argparse
import gc
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from spiralwatch import kernel
from tests.benchmarks import (
    gateway,
    groups,
    history,
    hooks,
    in_process,
    latency,
    listing,
    report,
    scale,
    throughput,
)
from tests.benchmarks.stage import Stage
from tests.benchmarks.workload import interleave, load_runs
from tests.support.kafka import KafkaBroker

PARTS = (
    "twins",
    "in_process",
    "throughput",
    "latency",
    "scale",
    "listing",
    "report",
    "hooks",
    "gateway",
    "ungrouped",
    "groups",
    "cost",
)

parser = argparse.ArgumentParser(prog="make bench", description="Pass options in BENCH_ARGS.")
parser.add_argument(
    "--events", nargs="+", default=[], metavar="FILE", help="recorded events, not made-up ones"
)
parser.add_argument("--agent", help="measure the guard on this agent's runs alone too")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--tasks", type=int, default=groups.TASKS, help="how many different ones `groups` sends")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="latency runs throughput too")
options = parser.parse_args()
if kernel.why_unused and "twins" in options.only:
    parser.error(f"`twins` needs the native kernel, but {kernel.why_unused}")

# In a process of its own, whose memory does not hold the workload.
cost = [sys.executable, "-m", "tests.benchmarks.cost", f"--rounds={options.rounds}"]
status = subprocess.run(cost).returncode if "cost" in options.only else 0
if set(options.only) == {"cost"}:
    sys.exit(status)

runs = load_runs(options.events)
if options.agent and not any(run[0].agent == options.agent for run in runs):
    parser.error(f"no run is of the agent {options.agent}")
events = interleave(runs)
gc.freeze()  # or collecting the workload would show up as delay
state = {"state p99 bytes": in_process.state_p99_bytes(runs)}
if "twins" in options.only:
    state |= in_process.beside_the_twins(runs)
rounds = []
for number in range(1, options.rounds + 1):
    figures = state | (in_process.measure(runs, options.agent) if "in_process" in options.only else {})
    with tempfile.TemporaryDirectory() as folder, KafkaBroker(Path(folder, "kafka")) as broker:
        new_stage = partial(Stage, broker, folder)
        if {"throughput", "latency"} & set(options.only):
            figures |= throughput.measure(new_stage, events)
        if "latency" in options.only:
            figures |= latency.measure(new_stage, events, figures["full load"] / 2)
        if "scale" in options.only:
            figures |= scale.measure(new_stage, runs)
        if "listing" in options.only:
            figures |= listing.measure(folder)
        if "ungrouped" in options.only:
            figures |= groups.measure_ungrouped(folder, events)
        if "groups" in options.only:
            figures |= groups.measure_bounds(new_stage, options.tasks)
    if "report" in options.only:
        figures |= history.measure()
    if "hooks" in options.only:
        figures |= hooks.measure()
    if "gateway" in options.only:
        figures |= gateway.measure()
    rounds.append(figures)
    print(f"Round {number} of {options.rounds}:\n{report.table([figures])}\n", file=sys.stderr)
print(f"{len(events):,} events in {len(runs):,} sessions, on {kernel.describe()}\n\n{report.table(rounds)}")
sys.exit(status)
