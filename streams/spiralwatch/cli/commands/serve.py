"""`spiralwatch serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli import service_options as service
from spiralwatch.cli.common import MaskContentOption, PolicyOption, fail, policy_or_fail, setting, warn
from spiralwatch.cli.kafka_options import optional_kafka_options
from spiralwatch.http_client import DEFAULT_PORT
from spiralwatch.kafka.settings import KafkaSettings

_KEEP_SIGNALS = 7 * service.DAY
_KEEP_HISTORY = 90 * service.DAY

app = typer.Typer()


@app.command()
@optional_kafka_options
def serve(
    kafka: KafkaSettings | None,
    host: Annotated[
        str, setting("host", "ADDRESS", "The address to listen on. Any but loopback needs tokens.")
    ] = service.LOOPBACK,
    # Kubernetes sets SPIRALWATCH_PORT by itself, to a URL, beside a service named spiralwatch.
    port: Annotated[
        int,
        typer.Option(
            "--port",
            envvar="SPIRALWATCH_HTTP_PORT",
            metavar="PORT",
            min=0,
            max=65535,
            help="The port to listen on. 0 picks a free one.",
        ),
    ] = DEFAULT_PORT,
    tokens: Annotated[
        Path | None,
        setting(
            "tokens",
            "FILE",
            "A file with lines of `agent NAME TOKEN` or `operator NAME TOKEN`, read at the start. Or "
            "put NAME:TOKEN,NAME:TOKEN in SPIRALWATCH_AGENT_TOKENS and SPIRALWATCH_OPERATOR_TOKENS. "
            "With no tokens, every caller is an operator.",
        ),
    ] = None,
    db: Annotated[
        Path | None,
        setting(
            "db",
            "FILE",
            "The SQLite file. Default: spiralwatch/serve.db under XDG_STATE_HOME or ~/.local/state. "
            "With --broker it keeps the history for longer than the topics do, and the default is a "
            "temporary file.",
        ),
    ] = None,
    policy: PolicyOption = None,
    idle_timeout: service.IdleTimeoutOption = service.IDLE_TIMEOUT,
    halt_timeout: service.HaltTimeoutOption = service.HALT_TIMEOUT,
    max_sessions: service.MaxSessionsOption = service.MAX_SESSIONS,
    keep_signals: Annotated[
        float,
        setting(
            "keep-signals",
            "SECONDS",
            "How long alerts and other signals are kept, up to 500,000 of them.",
            min=0.1,
            show_default=service.in_days(_KEEP_SIGNALS),
        ),
    ] = _KEEP_SIGNALS,
    mask_content: MaskContentOption = False,
    keep_history: Annotated[
        float,
        setting(
            "keep-history",
            "SECONDS",
            "How long an episode stays in reports after it ends.",
            min=0.1,
            show_default=service.in_days(_KEEP_HISTORY),
        ),
    ] = _KEEP_HISTORY,
    cost_labels: service.CostLabelsOption = None,
) -> None:
    """Start the server, which takes events over HTTP, gives verdicts and has the web console.

    By itself it judges events and keeps them in --db. With --broker it sends them to Kafka, where workers
    judge them. Then --idle-timeout, --halt-timeout and --max-sessions are not used, and of --policy only
    [masking] is, with --mask-content.

    Examples:
      spiralwatch serve
      spiralwatch serve --host 0.0.0.0 --tokens tokens.txt --policy policy.toml
      spiralwatch serve --broker localhost:9092 --db history.db

    Exit codes:
      1  With --broker, Kafka could not be reached or used at the start.
      2  A flag, the policy, the tokens or --db is wrong, or the port is taken.
    """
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
