"""`spiralwatch worker`."""

from typing import Annotated

import typer

from spiralwatch.cli import service_options as service
from spiralwatch.cli.common import MaskContentOption, PolicyOption, fail, policy_or_fail, setting
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


@app.command()
@kafka_options.acting_as(Role.WORKER)
def worker(
    kafka: KafkaSettings,
    policy: PolicyOption = None,
    metrics_port: service.MetricsPortOption = None,
    metrics_host: service.MetricsHostOption = service.LOOPBACK,
    session_timeout: Annotated[
        float,
        setting(
            "session-timeout",
            "SECONDS",
            "How long a crashed worker's partitions wait for a new owner. Brokers usually allow only "
            "6 to 1800.",
            min=0.5,
            max=3600,
        ),
    ] = 15,
    idle_timeout: service.IdleTimeoutOption = service.IDLE_TIMEOUT,
    halt_timeout: service.HaltTimeoutOption = service.HALT_TIMEOUT,
    max_sessions: service.MaxSessionsOption = service.MAX_SESSIONS,
    verbose: Annotated[bool, setting("verbose", None, "Also log what Faust and aiokafka do.")] = False,
    mask_content: MaskContentOption = False,
    cost_labels: service.CostLabelsOption = None,
) -> None:
    """Judge the events on Kafka, and publish alerts. Start more workers to share the load.

    Give every worker the same --policy; it holds until one is applied with `spiralwatch policy apply`.
    Run workers under a supervisor that restarts them.

    Examples:
      spiralwatch worker --broker localhost:9092 --metrics-port 9464

    Exit codes:
      0  SIGTERM or SIGINT ended it, after a last checkpoint.
      1  Kafka could not be reached at the start, refused a request or took over
         20 seconds for the last checkpoint; the consumer died or stalled; or a
         topic or its state cannot be used. The log's last line has the cause.
      2  A flag or the policy is wrong, or the metrics port is taken.
    """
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
