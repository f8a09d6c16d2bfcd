"""The flags that `serve`, `worker` and `notify` have in common, and their defaults."""

from typing import Annotated

import typer

from spiralwatch.cli.common import setting
from spiralwatch.text.quantities import plural

LOOPBACK = "127.0.0.1"
DAY = 24 * 3600
IDLE_TIMEOUT = DAY
HALT_TIMEOUT = 30 * DAY
MAX_SESSIONS = 100_000


def in_days(seconds: int) -> str:
    return f"{seconds} ({plural(seconds // DAY, 'day')})"


def _label_names(given: list[str] | None) -> list[str]:
    from spiralwatch.model.events import MAX_LABEL_NAME, MAX_LABELS

    names = list(dict.fromkeys(name for text in given or () for name in text.split(",") if name))
    if len(names) > MAX_LABELS:
        raise typer.BadParameter(
            f"a session has at most {MAX_LABELS} labels, and this names {len(names)}; name fewer"
        )
    if any(len(name) > MAX_LABEL_NAME or not name.isprintable() for name in names):
        raise typer.BadParameter(f"a label's name has at most {MAX_LABEL_NAME} characters, all printable")
    return names


CostLabelsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--cost-label",
        envvar="SPIRALWATCH_COST_LABELS",
        metavar="NAME",
        callback=_label_names,
        help="Split the metrics of cost by this session label, such as team, or by several with commas.",
    ),
]
IdleTimeoutOption = Annotated[
    float,
    setting(
        "idle-timeout",
        "SECONDS",
        "Forget a session that has sent nothing for this long.",
        min=0.1,
        show_default=in_days(IDLE_TIMEOUT),
    ),
]
HaltTimeoutOption = Annotated[
    float,
    setting(
        "halt-timeout",
        "SECONDS",
        "The same, for a session that is halted, held or awaiting approval.",
        min=0.1,
        show_default=in_days(HALT_TIMEOUT),
    ),
]
MaxSessionsOption = Annotated[
    int,
    setting(
        "max-sessions",
        "COUNT",
        "The most sessions that this process keeps, ended ones and groups included. Ended ones "
        "are forgotten first, then the idlest.",
        min=1,
    ),
]
MetricsPortOption = Annotated[
    int | None,
    setting(
        "metrics-port",
        "PORT",
        "Serve /metrics, /healthz and /readyz here. 0 picks a free port, which the log names.",
        min=0,
        max=65535,
        show_default="none",
    ),
]
MetricsHostOption = Annotated[
    str, setting("metrics-host", "ADDRESS", "Where that port listens. Use 0.0.0.0 in a container.")
]
