"""`spiralwatch export`: recorded runs out of Kafka."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from spiralwatch.cli.common import fail, moment_or_fail, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.files import atomic_write
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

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
        typer.Option(metavar="WHEN", help="An age such as 30m, 24h or 7d, or a date. Otherwise all events."),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this agent's sessions. May be repeated.")
    ] = None,
    session: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this session. May be repeated.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, and not to standard output.")
    ] = None,
) -> None:
    """Write the events that Kafka holds as JSON Lines, for `replay` and `evaluate`."""
    from spiralwatch.kafka.event_reader import Selection, export_events
    from spiralwatch.model.codec import encode_event
    from spiralwatch.views.output import json_line, quiet_on_closed_pipe
    from spiralwatch.views.signals import plural

    selection = Selection(
        None if since is None else moment_or_fail("--since", since), agent or (), session or ()
    )
    with quiet_on_closed_pipe(), _destination(output) as file:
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


@contextmanager
def _destination(path: Path | None) -> Iterator[IO[bytes]]:
    """A file is replaced only by a finished export."""
    try:
        if path is None or str(path) == "-":
            yield sys.stdout.buffer
        elif path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as file:
                yield file
        else:
            with atomic_write(path.resolve(), mode=0o600) as file:  # Events are not masked.
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(
            f"cannot write {path or 'the output'}: {error.strerror or error}; name another file with --output"
        )
