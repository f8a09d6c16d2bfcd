"""`spiralwatch shadow`: try a policy on live events, with no effect on the fleet."""

import asyncio
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import fail, moment_or_fail, policy_or_fail, setting
from spiralwatch.cli.kafka_options import optional_kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


@app.command()
@optional_kafka_options.acting_as(Role.EXPORTER)
def shadow(
    kafka: KafkaSettings | None,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The candidate, a TOML policy file.")],
    policy: Annotated[
        Path | None, setting("policy", "FILE", "The workers' own file. An applied policy wins over it.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="An age such as 24h, or a date. Otherwise from now.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this agent's episodes. May be repeated.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option("--for", metavar="DURATION", help="Such as 2h, or 0s to stop at the present."),
    ] = None,
    output: Annotated[
        Format, typer.Option("--format", help="For people, or one difference a line and then the summary.")
    ] = Format.TEXT,
) -> None:
    """Follow live events, and show where a candidate would differ from the policy in force."""
    if kafka is None:
        fail(
            "give --broker, since only Kafka keeps events; without it, "
            "try the policy on recorded files with `spiralwatch evaluate FILES --compare CANDIDATE`"
        )
    from spiralwatch.cli.shadowing import Trial, run_shadow
    from spiralwatch.evaluation.shadow_results import Difference
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line
    from spiralwatch.views.shadow import print_summary, render_difference

    start = None if since is None else moment_or_fail("--since", since)
    if start and start > datetime.now(UTC):
        fail(f"--since: {since!r:.60} is in the future; leave it out to start now")
    until = None if duration is None else moment_or_fail("--for", duration, ahead=True)
    trial = Trial(policy_or_fail(policy), policy_or_fail(file), agent or (), start, until)
    console = plain_console()

    def show(difference: Difference) -> None:
        if output is Format.JSONL:
            write_json_line(difference.model_dump_json().encode())
        else:
            console.print(render_difference(difference))

    with quiet_on_closed_pipe():
        summary = asyncio.run(run_shadow(kafka, trial, show))
        if output is Format.JSONL:
            write_json_line(summary.model_dump_json().encode())
        else:
            print_summary(console, summary)
