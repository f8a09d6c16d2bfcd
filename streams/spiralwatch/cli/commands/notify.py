"""`spiralwatch notify`: alerts to Alertmanager or a webhook."""

import asyncio
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from spiralwatch.cli.common import fail, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.environment import variable_of
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


def _option(name: str, text: str, **details: Any) -> Any:
    return typer.Option(f"--{name}", envvar=variable_of(name), help=text, **details)


@app.command()
@kafka_options.acting_as(Role.NOTIFIER)
def notify(
    kafka: KafkaSettings,
    alertmanager: Annotated[
        str | None, _option("alertmanager", "Such as http://localhost:9093.", metavar="URL")
    ] = None,
    webhook: Annotated[
        str | None, _option("webhook", "Post JSON here. Give a secret URL in the variable.", metavar="URL")
    ] = None,
    slack: Annotated[bool, _option("slack", "Shape the webhook's messages for Slack.")] = False,
    console_url: Annotated[
        str | None, _option("console-url", "Where people reach `serve`, for links.", metavar="URL")
    ] = None,
    warnings: Annotated[bool, _option("warnings", "Send warnings as well as criticals.")] = False,
    metrics_port: Annotated[
        int | None,
        _option("metrics-port", "Serve /metrics, /healthz and /readyz.", metavar="PORT", min=0, max=65535),
    ] = None,
    metrics_host: Annotated[
        str, _option("metrics-host", "Where that port listens.", metavar="ADDRESS")
    ] = "127.0.0.1",
) -> None:
    """Send critical spirals to Alertmanager, Slack or a webhook, and say when they clear."""
    if bool(alertmanager) == bool(webhook):
        fail("give one of --alertmanager URL and --webhook URL; for both, run two, each with its own --group")
    if slack and not webhook:
        fail("--slack shapes a webhook's messages; give it with --webhook URL")
    console = _checked("--console-url", console_url) if console_url else None

    from spiralwatch.metrics.endpoint import CannotListen
    from spiralwatch.notify.notifier import Notifier
    from spiralwatch.notify.payloads import for_slack, for_webhook
    from spiralwatch.notify.receivers import Alertmanager, Webhook
    from spiralwatch.notify.router import Router

    receiver = (
        Webhook(_checked("--webhook", webhook), console, for_slack if slack else for_webhook)
        if webhook
        else Alertmanager(_checked("--alertmanager", alertmanager or ""), console)
    )
    try:
        asyncio.run(
            Notifier(kafka, receiver, Router(warnings=warnings), warn).run(metrics_host, metrics_port)
        )
    except CannotListen as error:
        fail(str(error))


def _checked(flag: str, url: str) -> str:
    """The error leaves the URL out, since it may be a secret."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or not url.isprintable() or " " in url:
        fail(f"{flag} needs a URL that starts with http:// or https://, names a host and has no spaces")
    return url
