"""`spiralwatch serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import (
    CostLabelsOption,
    HaltTimeoutOption,
    MaskContentOption,
    PolicyOption,
    fail,
    policy_or_fail,
    setting,
    warn,
)
from spiralwatch.cli.kafka_options import optional_kafka_options
from spiralwatch.http_client import DEFAULT_PORT
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


@app.command()
@optional_kafka_options
def serve(
    kafka: KafkaSettings | None,
    host: Annotated[str, setting("host", "ADDRESS", "Any but loopback needs tokens.")] = "127.0.0.1",
    # Kubernetes sets SPIRALWATCH_PORT by itself, to a URL, beside a service named spiralwatch.
    port: Annotated[
        int,
        typer.Option(
            "--port",
            envvar="SPIRALWATCH_HTTP_PORT",
            metavar="PORT",
            min=0,
            max=65535,
            help="0 picks a free one.",
        ),
    ] = DEFAULT_PORT,
    tokens: Annotated[
        Path | None, setting("tokens", "FILE", "Lines of `agent NAME TOKEN` or `operator NAME TOKEN`.")
    ] = None,
    db: Annotated[
        Path | None,
        setting("db", "FILE", "~/.local/state/spiralwatch/serve.db by default; with --broker, none."),
    ] = None,
    policy: PolicyOption = None,
    idle_timeout: Annotated[
        float, setting("idle-timeout", "SECONDS", "Forget a session that is silent for this long.", min=0.1)
    ] = 24 * 3600,
    halt_timeout: HaltTimeoutOption = 30 * 24 * 3600,
    max_sessions: Annotated[
        int, setting("max-sessions", "COUNT", "Ended ones go first, then the idlest.", min=1)
    ] = 100_000,
    keep_signals: Annotated[
        float, setting("keep-signals", "SECONDS", "How long alerts stay on the list.", min=0.1)
    ] = 7 * 24 * 3600,
    mask_content: MaskContentOption = False,
    keep_history: Annotated[
        float, setting("keep-history", "SECONDS", "How long episodes stay in reports.", min=0.1)
    ] = 90 * 24 * 3600,
    cost_labels: CostLabelsOption = None,
) -> None:
    """Take events, give verdicts and serve the console: in one process, or on Kafka with --broker."""
    uses_policy = not kafka or mask_content
    if policy and not uses_policy:
        warn("with --broker, the workers hold the policy, so --policy is not used")
    rules = policy_or_fail(policy if uses_policy else None)

    import asyncio

    from spiralwatch.core.status import Retention
    from spiralwatch.kafka.logs import set_up_logging
    from spiralwatch.metrics.endpoint import CannotListen
    from spiralwatch.server.access import InvalidTokens, load_tokens
    from spiralwatch.server.database import UnusableDatabase
    from spiralwatch.server.run import ServerSettings, log, run_server

    set_up_logging(verbose=False)
    log.setLevel("INFO")
    try:
        settings = ServerSettings(
            host=host,
            port=port,
            tokens=load_tokens(tokens, os.environ),
            store=kafka or db or _default_database(),
            policy=rules,
            retention=Retention(idle_timeout, max_sessions, halt_timeout),
            keep_signals=keep_signals,
            mask_content=mask_content,
            history=db,
            keep_history=keep_history,
            cost_labels=tuple(cost_labels or ()),
        )
        asyncio.run(run_server(settings))
    except (CannotListen, InvalidTokens, UnusableDatabase) as error:
        fail(str(error))


def _default_database() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "spiralwatch", "serve.db")
