"""`spiralwatch notify`: alerts to Alertmanager, Slack or webhooks."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli import service_options as service
from spiralwatch.cli.common import fail, setting, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.login.secret_file import read_secret
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from spiralwatch.notify.metrics import DeliveryMetrics
    from spiralwatch.notify.notifier import Notifier

_HEADER_VARIABLE = "SPIRALWATCH_HEADER"
_SECRET_VARIABLE = "SPIRALWATCH_SIGNING_SECRET"

app = typer.Typer()


@app.command()
@kafka_options.acting_as(Role.NOTIFIER)
def notify(
    kafka: KafkaSettings,
    alertmanager: Annotated[
        str | None,
        setting("alertmanager", "URL", "Post to this Alertmanager, such as http://localhost:9093."),
    ] = None,
    webhook: Annotated[
        str | None,
        setting(
            "webhook",
            "URL",
            "Post JSON here. The URL is never logged. Give a secret one in the variable, since other "
            "users can read command lines.",
        ),
    ] = None,
    slack: Annotated[
        bool, setting("slack", None, "Shape the webhook's messages for a Slack incoming webhook.")
    ] = False,
    routes: Annotated[
        Path | None,
        setting(
            "routes",
            "FILE",
            "A TOML file of up to 32 receivers, and up to 1,000 routes to them by agent, label, "
            "pattern and severity.",
        ),
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME: VALUE'",
            help=f"Send this header with each request. Give a secret one in {_HEADER_VARIABLE}, which holds "
            "one header.",
        ),
    ] = None,
    signing_secret_file: Annotated[
        Path | None,
        setting(
            "signing-secret-file",
            "FILE",
            "Sign the webhook's requests with the secret in this file. Or put the secret in "
            f"{_SECRET_VARIABLE}.",
        ),
    ] = None,
    console_url: Annotated[
        str | None, setting("console-url", "URL", "Where people reach the server, for links to the console.")
    ] = None,
    warnings: Annotated[
        bool,
        setting(
            "warnings",
            None,
            "Send warnings too. An episode's warning and its critical alert are two messages, and "
            "clear together.",
        ),
    ] = False,
    metrics_port: service.MetricsPortOption = None,
    metrics_host: service.MetricsHostOption = service.LOOPBACK,
) -> None:
    """Send critical alerts from Kafka to Alertmanager, Slack or webhooks, and say when they clear.

    Give one of --alertmanager, --webhook and --routes. Run one copy, since a second would send everything
    twice. It needs the notifier role, and its consumer group is --group plus .notify.

    Examples:
      spiralwatch notify --broker localhost:9092 --routes routes.toml
      spiralwatch notify --broker kafka:9092 --alertmanager http://localhost:9093

    Exit codes:
      1  Kafka could not be reached at the start, or refused a request.
      2  A flag or the routes file is wrong, or the metrics port is taken.
    """
    # Not left to Typer, which would split the variable at its spaces.
    headers = header or list(filter(None, [os.environ.get(_HEADER_VARIABLE)]))
    if sum(map(bool, (alertmanager, webhook, routes))) != 1:
        fail(
            "give one of --alertmanager URL and --webhook URL or, for several receivers, --routes FILE alone"
        )
    if slack and not webhook:
        fail("--slack shapes a webhook's messages; give it with --webhook URL")
    if routes and (headers or signing_secret_file or os.environ.get(_SECRET_VARIABLE)):
        fail("with --routes, each receiver has its own headers and signing_secret; move them into the file")

    from spiralwatch.kafka.logs import set_up_logging
    from spiralwatch.metrics.endpoint import CannotListen
    from spiralwatch.notify.dispatcher import Dispatcher
    from spiralwatch.notify.metrics import DeliveryMetrics
    from spiralwatch.notify.notifier import Notifier
    from spiralwatch.notify.receivers import checked_url, new_receiver
    from spiralwatch.notify.run import run_notifiers

    metrics = DeliveryMetrics()
    try:
        console = checked_url("--console-url", console_url) if console_url else None
        if routes:
            notifiers = _routed(routes, kafka, console, warnings, metrics)
        else:
            receiver = new_receiver(
                "alertmanager" if alertmanager else "slack" if slack else "webhook",
                checked_url("--webhook" if webhook else "--alertmanager", webhook or alertmanager or ""),
                console,
                [_split(text) for text in headers],
                _signing_secret(signing_secret_file),
            )
            notifiers = [Notifier(kafka, receiver, Dispatcher(warnings=warnings), warn, metrics)]
    except ValueError as error:
        fail(str(error))
    set_up_logging(verbose=False)  # for what the libraries log
    try:
        asyncio.run(run_notifiers(notifiers, metrics.registry, warn, metrics_host, metrics_port))
    except CannotListen as error:
        fail(str(error))


def _routed(
    path: Path, kafka: KafkaSettings, console: str | None, warnings: bool, metrics: "DeliveryMetrics"
) -> "list[Notifier]":
    from spiralwatch.notify.dispatcher import Dispatcher
    from spiralwatch.notify.notifier import Notifier
    from spiralwatch.notify.routes_file import load_routes

    routes, destinations = load_routes(path, kafka, console=console, warnings=warnings)
    for number, route in enumerate(routes.routes, 1):
        for doubt in route.doubts():
            warn(f"{path}: route {number}: {doubt}")
    return [
        # The routes say which warnings are sent.
        Notifier(own, receiver, Dispatcher(warnings=True, share=routes.share_of(name)), warn, metrics, name)
        for name, (receiver, own) in destinations.items()
    ]


def _split(header: str) -> tuple[str, str]:
    name, colon, value = header.partition(":")
    if not colon:
        fail("--header needs a name, a colon and a value, such as 'Authorization: Bearer TOKEN'")
    return name, value


def _signing_secret(file: Path | None) -> str | None:
    if file:
        return read_secret(file, "--signing-secret-file", "secret")
    return os.environ.get(_SECRET_VARIABLE) or None
