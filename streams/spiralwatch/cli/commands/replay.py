"""`spiralwatch replay`: the worker's core, run over files."""

import sys
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import BAD_INPUT, PolicyOption, policy_or_fail, warn
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from collections.abc import Callable

    from spiralwatch.model.policy import Policy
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


@dataclass
class _Tally:
    events: int = 0
    refused: int = 0
    signal_types: set[str] = field(default_factory=set)


@app.command()
def replay(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="JSON Lines, plain or gzipped; - is standard input."),
    ],
    output: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="A table of spirals, or every signal as JSON."),
    ] = Format.TABLE,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(case_sensitive=False, help="Exit with 1 on an alert this severe or worse."),
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Find the spirals in recorded events, with no broker.

    Exits with 1 when --fail-on matches, and with 2 when any input was refused.
    """
    from spiralwatch.cli.output import plain_console, quiet_on_closed_pipe
    from spiralwatch.cli.signal_view import plural
    from spiralwatch.cli.spiral_report import SpiralReport

    rules = policy_or_fail(policy)
    with quiet_on_closed_pipe():
        if output is Format.JSONL:
            # Lines and a bar would garble each other on one screen.
            tally = _run(files, rules, _print_json, show_progress=not sys.stdout.isatty())
        else:
            report = SpiralReport()
            tally = _run(files, rules, report.add, show_progress=True)
            console = plain_console()
            if report.session_ids:
                console.print(report.table(), "")
            if tally.events or not tally.refused:
                console.print(report.summary(tally.events))

    if tally.refused:
        warn(f"{plural(tally.refused, 'problem')} in the input; {plural(tally.events, 'event')} read")
        raise typer.Exit(BAD_INPUT)
    if tally.signal_types & _FAILING_TYPES[fail_on]:
        raise typer.Exit(SPIRAL_FOUND)


def _run(
    files: list[str], policy: "Policy", emit: "Callable[[Signal], None]", *, show_progress: bool
) -> _Tally:
    from spiralwatch.cli.output import byte_progress
    from spiralwatch.core import Engine, Fleet
    from spiralwatch.formats import BadRecord, read_events, total_bytes

    fleet, tally = Fleet(Engine(policy)), _Tally()
    with byte_progress(total_bytes(files), visible=show_progress) as (advance, stderr):
        for item in read_events(files, advance):
            if isinstance(item, BadRecord):
                tally.refused += 1
                stderr.out(printable(str(item)))
                continue
            tally.events += 1
            for signal in fleet.apply(item).signals:
                tally.signal_types.add(signal.type)
                emit(signal)
    return tally


def _print_json(signal: "Signal") -> None:
    from spiralwatch.cli.output import write_json_line
    from spiralwatch.model.codec import encode_signal

    write_json_line(encode_signal(signal))
