"""`spiralwatch export`: recorded runs out of Kafka."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import moment_or_fail, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.text.quantities import plural

_SKIPPED = {
    "invalid": "not valid as events",
    "other_type": "of no public event type",
    "other_group": "expiries of workers with another --state-topic",
    "misplaced": "on the wrong partition (the copy that a worker forwards is exported)",
    "repeated": "forwarded a second time",
}

app = typer.Typer()


@app.command()
@kafka_options.acting_as(Role.EXPORTER)
def export(
    kafka: KafkaSettings,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Only events from then on, by Kafka's timestamps: an age (90s, 30m, 24h, 7d, 2w) or a "
            "date, in UTC unless it names a zone. Default: all.",
        ),
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only sessions in which an event names this agent. Finding them reads the whole topic.",
        ),
    ] = None,
    session: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this session.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write here, not to standard output. Only a finished export replaces the file, and only "
            "you can read it.",
        ),
    ] = None,
) -> None:
    """Write the events that Kafka holds as JSON Lines, for `replay`, `evaluate` and `fit`.

    It masks no secrets. It needs the exporter role, and the workers' --state-topic if they have their
    own.

    Examples:
      spiralwatch export --broker localhost:9092 --since 24h --output runs.jsonl

    Exit codes:
      1  Kafka could not be reached, or refused a request.
    """
    from spiralwatch.cli.files import destination
    from spiralwatch.kafka.event_reader import Selection, export_events
    from spiralwatch.model.codec import encode_event
    from spiralwatch.views.output import json_line, quiet_on_closed_pipe

    selection = Selection(
        None if since is None else moment_or_fail("--since", since), agent or (), session or ()
    )
    with quiet_on_closed_pipe(), destination(output, mode=0o600) as file:  # Events are not masked.
        counts = asyncio.run(
            export_events(kafka, selection, lambda event: file.write(json_line(encode_event(event))))
        )
        file.flush()
    warn(f"exported {plural(counts['exported'], 'event')} from {kafka.topics.events}")
    if not counts["exported"]:
        filters = [
            flag for flag, on in {"--since": since, "--agent": agent, "--session": session}.items() if on
        ]
        warn(f"nothing matched; check {', '.join([*filters, '--namespace'])}")
    for kind, reason in _SKIPPED.items():
        if counts[kind]:
            warn(f"skipped {plural(counts[kind], 'record')}: {reason}")
