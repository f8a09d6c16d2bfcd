"""`spiralwatch replay`: the worker's core, run over files."""

import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import FILES_HELP, PolicyOption, policy_or_fail

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from spiralwatch.model.signals import Signal

SPIRAL_FOUND = 1

app = typer.Typer()


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


class FailOn(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"


_FAILING_TYPES = {
    None: set(),
    FailOn.WARNING: {"spiral_warning", "spiral_critical"},
    FailOn.CRITICAL: {"spiral_critical"},
}


@app.command()
def replay(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=FILES_HELP)],
    output: Annotated[
        Format,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="table has a row for each session or group that raised an alert, when the input ends. "
            "jsonl has every signal, one a line, as it arises.",
        ),
    ] = Format.TABLE,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(case_sensitive=False, help="Exit with 1 if any alert is this severe or worse."),
    ] = None,
    jobs: Annotated[
        int,
        typer.Option(
            min=0,
            max=64,
            metavar="N",
            help="Judge in this many processes; 0 is one for each core. The output is the same but comes "
            "in batches, so leave it at 1 for a live pipe.",
        ),
    ] = 1,
    policy: PolicyOption = None,
) -> None:
    """Find the loops in recorded events or transcripts. It needs no server and no broker.

    Examples:
      spiralwatch replay ~/.claude/projects
      spiralwatch replay events.jsonl --fail-on critical

    Exit codes:
      0    Everything was read, and --fail-on did not match.
      1    --fail-on matched.
      2    A flag or the policy is wrong, or input was refused. This outranks 1.
      141  The reader of standard output went away, as `head` does.
    """
    from spiralwatch.cli.files import RecordedEvents
    from spiralwatch.cli.judging import faults_on_stderr, judge, warn_of_faults
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe
    from spiralwatch.views.spirals import SpiralReport

    rules = policy_or_fail(policy)
    # Lines and a bar would garble each other on one screen.
    events = RecordedEvents(files, show_progress=output is Format.TABLE or not sys.stdout.isatty())
    report = SpiralReport()
    faults = faults_on_stderr(rules)
    signals = judge(events.by_file(), rules, faults, jobs or os.cpu_count() or 1, at_end=report.add_status)
    with quiet_on_closed_pipe():
        if output is Format.JSONL:
            signal_types = _emit_all(signals, _print_json)
        else:
            signal_types = _emit_all(signals, report.add)
            console = plain_console()
            if report.session_ids:
                console.print(report.table(), "")
            if events.read or not events.refused:
                console.print(report.summary(events.read))

    warn_of_faults(faults)
    events.exit_if_any_refused()
    if signal_types & _FAILING_TYPES[fail_on]:
        raise typer.Exit(SPIRAL_FOUND)


def _emit_all(signals: "Iterable[Signal]", emit: "Callable[[Signal], None]") -> set[str]:
    """Returns the types of the signals emitted."""
    signal_types = set[str]()
    for signal in signals:
        signal_types.add(signal.type)
        emit(signal)
    return signal_types


def _print_json(signal: "Signal") -> None:
    from spiralwatch.model.codec import encode_signal
    from spiralwatch.views.output import write_json_line

    write_json_line(encode_signal(signal))
