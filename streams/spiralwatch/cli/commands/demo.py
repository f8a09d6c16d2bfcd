"""`spiralwatch demo`: a simulated fleet through the real core, here or in a running worker."""

from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail, warn
from spiralwatch.cli.kafka_options import optional_kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


@app.command()
@optional_kafka_options.acting_as(Role.SENDER, Role.READER)
def demo(
    kafka: KafkaSettings | None,
    sessions: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="How many agents to simulate.")
    ] = 15,
    seconds: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Spread the events over this many seconds. 0 sends them at once."
        ),
    ] = 15,
    wait: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="SECONDS",
            help="With --broker, how long to wait for the worker after the last event.",
        ),
    ] = 15,
    console: Annotated[
        bool,
        typer.Option(
            "--console", help="Show the agents in the web console, until Ctrl-C. Not with --broker."
        ),
    ] = False,
    policy: PolicyOption = None,
) -> None:
    """Watch simulated agents, some healthy and some stuck. It needs no set-up.

    The closing summary compares the alerts with what each agent was scripted to do, so --policy shows
    what a change of thresholds does.

    With --broker, a running worker judges the agents. Their ids start with demo-, and their alerts are
    real ones: on a shared cluster, give the demo and its worker a --namespace.

    Examples:
      spiralwatch demo
      spiralwatch demo --console

    Exit codes:
      1  With --broker, Kafka could not be reached or no worker responded.
    """
    import asyncio

    from spiralwatch.demo.show import run_here, run_on_kafka
    from spiralwatch.views.output import quiet_on_closed_pipe

    if console and kafka:
        fail("--console runs without Kafka; on Kafka, `spiralwatch serve --broker` has the console")
    rules = policy_or_fail(policy)
    with quiet_on_closed_pipe():
        if console:
            from spiralwatch.demo.console import run_console

            asyncio.run(run_console(rules, sessions=sessions, seconds=seconds))
        elif kafka:
            asyncio.run(run_on_kafka(kafka, rules, sessions=sessions, seconds=seconds, wait=wait, warn=warn))
        else:
            asyncio.run(run_here(rules, sessions=sessions, seconds=seconds))
