"""`spiralwatch topics`: what a cluster must provide, and whether it does."""

import asyncio
import json
from dataclasses import asdict, replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from spiralwatch.cli.common import fail, warn
from spiralwatch.cli.kafka_options import KAFKA_PROBLEM, offline_kafka_options
from spiralwatch.kafka.durability import MIN_INSYNC, wanted_in_sync, wanted_replication
from spiralwatch.kafka.roles import PURPOSES, Role, grants_of
from spiralwatch.kafka.settings import NO_BROKER, KafkaSettings

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@app.command()
@offline_kafka_options
def topics(
    kafka: KafkaSettings,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Check the topics and your permissions, and print each fault with its cure. It changes "
            "nothing, and does not check retention or segment size.",
        ),
    ] = False,
    role: Annotated[
        Role | None,
        typer.Option(help="Print only this role's ACLs. With --check, the role to check, by default worker."),
    ] = None,
    output: Annotated[
        Format, typer.Option("--format", help="Text for people, or JSON for a provisioning script.")
    ] = Format.TEXT,
) -> None:
    """Print the topics, their settings and each role's ACLs. Only --check needs a broker.

    Every command that takes --broker also takes all of the Kafka flags below.

    Examples:
      spiralwatch topics --namespace staging --format json
      spiralwatch topics --check --broker localhost:9092

    Exit codes:
      0  With --check, there is no fault. Too few copies are only a warning.
      1  --check found a fault, or Kafka could not be reached. A fault of the
         policy topic counts only with --role operator.
    """
    from spiralwatch.views.output import quiet_on_closed_pipe

    if check:
        _check(replace(kafka, role=role or Role.WORKER))
        return
    plan = _plan(kafka, [role] if role else list(Role))
    with quiet_on_closed_pipe():
        typer.echo(json.dumps(plan, indent=2) if output is Format.JSON else _as_text(plan))


def _plan(kafka: KafkaSettings, roles: list[Role]) -> dict[str, Any]:
    from spiralwatch.kafka.layout import topic_specs

    copies = wanted_replication(kafka)
    # Not in `config`: a script that applies that, with fewer copies of its own choosing, would block writes.
    shape = {
        "partitions": kafka.partitions,
        "replication": copies,
        "min_insync_replicas": wanted_in_sync(kafka, copies),
    }
    return {
        "topics": [
            shape | asdict(spec) | {"partitions": spec.partitions or kafka.partitions}
            for spec in topic_specs(kafka)
        ],
        "acls": {role: [asdict(grant) for grant in grants_of(role, kafka)] for role in roles},
    }


def _as_text(plan: dict[str, Any]) -> str:
    lines = ["Topics"]
    for topic in plan["topics"]:
        rule = "the same for all so marked" if topic["co_partitioned"] else "or any number"
        lines += ["", f"  {topic['name']}", f"    partitions: {topic['partitions']} ({rule})"]
        lines += [
            f"    replication: {topic['replication']}",
            f"    {MIN_INSYNC}={topic['min_insync_replicas']}",
        ]
        lines += [f"    {key}={value}" for key, value in topic["config"].items()]
    lines += ["", "ACLs (Allow, on literal names)"]
    for role, grants in plan["acls"].items():
        width = max((len(grant["name"]) for grant in grants), default=0)
        lines += ["", f"  {role}: {PURPOSES[role]}"]
        lines += [
            f"    {grant['resource']} {grant['name']:{width}}  {', '.join(grant['operations'])}"
            for grant in grants
        ]
    return "\n".join(lines)


def _check(kafka: KafkaSettings) -> None:
    from spiralwatch.kafka.topics import inspect_cluster

    if not kafka.broker:
        fail(f"to check, {NO_BROKER}")
    inspection = asyncio.run(inspect_cluster(kafka))
    for fault in inspection.faults:
        warn(fault.message)
    for weakness in inspection.weaknesses:
        warn(weakness)
    # Without the policy topic everything runs, by its own file.
    if any(fault.topic != kafka.topics.policy or kafka.role is Role.OPERATOR for fault in inspection.faults):
        raise typer.Exit(KAFKA_PROBLEM)
    typer.echo(f"Kafka at {kafka.broker} is ready, and you have the rights of --role {kafka.role}.")
    for name, (copies, in_sync) in inspection.durability.items():
        typer.echo(f"  {name}: replication {copies}, {MIN_INSYNC} {in_sync or 'not told'}")
    if inspection.unchecked:
        typer.echo(f"Not checked, because the broker would not say: {'; '.join(inspection.unchecked)}.")
