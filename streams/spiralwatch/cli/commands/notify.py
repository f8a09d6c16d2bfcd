"""`spiralwatch notify`: alerts to Alertmanager, Slack or webhooks."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
        str | None, setting("alertmanager", "URL", "Such as http://localhost:9093.")
    ] = None,
    webhook: Annotated[
        str | None, setting("webhook", "URL", "Post JSON here. Give a secret URL in the variable.")
    ] = None,
    slack: Annotated[bool, setting("slack", None, "Shape the webhook's messages for Slack.")] = False,
    routes: Annotated[
        Path | None, setting("routes", "FILE", "A TOML file of several receivers, and what goes to each.")
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME: VALUE'",
            help=f"Send it with each request. It can be repeated. Give a secret one in {_HEADER_VARIABLE}.",
        ),
    ] = None,
    signing_secret_file: Annotated[
        Path | None,
        setting("signing-secret-file", "FILE", f"Sign the webhook's requests. Or set {_SECRET_VARIABLE}."),
    ] = None,
    console_url: Annotated[
        str | None, setting("console-url", "URL", "Where people reach `serve`, for links.")
    ] = None,
    warnings: Annotated[bool, setting("warnings", None, "Send warnings as well as criticals.")] = False,
    metrics_port: Annotated[
        int | None,
        setting("metrics-port", "PORT", "Serve /metrics, /healthz and /readyz.", min=0, max=65535),
    ] = None,
    metrics_host: Annotated[
        str, setting("metrics-host", "ADDRESS", "Where that port listens.")
    ] = "127.0.0.1",
) -> None:
    """Send critical spirals to Alertmanager, Slack or webhooks, and say when they clear."""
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
