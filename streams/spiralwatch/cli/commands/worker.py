"""`spiralwatch worker`."""

from typing import Annotated

import typer

from spiralwatch.cli.common import (
    CostLabelsOption,
    HaltTimeoutOption,
    MaskContentOption,
    PolicyOption,
    fail,
    policy_or_fail,
)
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


@app.command()
@kafka_options.acting_as(Role.WORKER)
def worker(
    kafka: KafkaSettings,
    policy: PolicyOption = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="SPIRALWATCH_METRICS_PORT",
            metavar="PORT",
            min=0,
            max=65535,
            help="Serve /metrics, /healthz and /readyz here. 0 picks a free port.",
        ),
    ] = None,
    metrics_host: Annotated[
        str,
        typer.Option(envvar="SPIRALWATCH_METRICS_HOST", metavar="ADDRESS", help="Where that port listens."),
    ] = "127.0.0.1",
    session_timeout: Annotated[
        float,
        typer.Option(
            envvar="SPIRALWATCH_SESSION_TIMEOUT",
            metavar="SECONDS",
            min=0.5,
            max=3600,
            help="How long the group waits for a silent worker before it moves its partitions.",
        ),
    ] = 15,
    idle_timeout: Annotated[
        float,
        typer.Option(
            envvar="SPIRALWATCH_IDLE_TIMEOUT",
            metavar="SECONDS",
            min=0.1,
            help="Forget a session that has sent nothing for this long.",
        ),
    ] = 24 * 3600,
    halt_timeout: HaltTimeoutOption = 30 * 24 * 3600,
    max_sessions: Annotated[
        int,
        typer.Option(
            envvar="SPIRALWATCH_MAX_SESSIONS",
            metavar="COUNT",
            min=1,
            help="The most sessions that this worker keeps. Ended ones go first, then the idlest.",
        ),
    ] = 100_000,
    verbose: Annotated[
        bool, typer.Option("--verbose", envvar="SPIRALWATCH_VERBOSE", help="Log what Faust and aiokafka do.")
    ] = False,
    mask_content: MaskContentOption = False,
    cost_labels: CostLabelsOption = None,
) -> None:
    """Watch the events on Kafka and publish signals. Start more workers to share the load."""
    rules = policy_or_fail(policy)

    from spiralwatch.core.status import Retention
    from spiralwatch.kafka.logs import set_up_logging
    from spiralwatch.kafka.worker.run import WorkerSettings, run_worker
    from spiralwatch.metrics.endpoint import CannotListen

    set_up_logging(verbose=verbose)
    settings = WorkerSettings(
        kafka=kafka,
        policy=rules,
        retention=Retention(idle_timeout, max_sessions, halt_timeout),
        session_timeout=session_timeout,
        metrics_host=metrics_host,
        metrics_port=metrics_port,
        mask_content=mask_content,
        cost_labels=tuple(cost_labels or ()),
    )
    try:
        run_worker(settings)
    except CannotListen as error:
        fail(str(error))
