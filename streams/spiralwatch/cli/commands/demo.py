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
        int, typer.Option(min=0, metavar="N", help="Spread the events over this long; 0 is unpaced.")
    ] = 15,
    wait: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="With --broker, how long to wait for the worker.")
    ] = 15,
    console: Annotated[
        bool, typer.Option("--console", help="Show the fleet in the web console, until Ctrl-C.")
    ] = False,
    policy: PolicyOption = None,
) -> None:
    """Watch a simulated fleet of healthy and stuck agents. With --broker, a running worker judges them."""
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
