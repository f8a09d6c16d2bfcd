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
        Path | None,
        setting(
            "policy",
            "FILE",
            "The workers' own policy file. The policy in force is the applied one, or else this, or "
            "else the built-in one.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Start then: an age (90s, 30m, 24h, 7d, 2w) or a date, in UTC unless it names a zone. "
            "Past events are judged by today's policy and mutes. Default: now.",
        ),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show only this agent's episodes.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="DURATION",
            help="Stop after this long, such as 2h. 0s stops at the present. Default: until Ctrl-C or "
            "SIGTERM.",
        ),
    ] = None,
    output: Annotated[
        Format,
        typer.Option(
            "--format",
            help="Text for people, or a line of JSON for each difference and then one for the summary.",
        ),
    ] = Format.TEXT,
) -> None:
    """Follow live events on Kafka, and show where a candidate policy would differ from the one in force.

    It has no effect on agents. It needs --broker and the exporter role.

    Examples:
      spiralwatch shadow new.toml --broker localhost:9092
      spiralwatch shadow new.toml --broker localhost:9092 --since 24h --for 0s

    Exit codes:
      1  Kafka could not be reached, or refused a request.
    """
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
