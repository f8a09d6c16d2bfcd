"""What commands share: options, the files that they name, and the way to fail."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from spiralwatch.http_client import TOKEN_VARIABLE
from spiralwatch.kafka.environment import variable_of
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.client.fleet.over_http import Server
    from spiralwatch.evaluation import Truth
    from spiralwatch.model.policy import Policy

BAD_INPUT = 2
_MOST_PROBLEMS = 20

PolicyOption = Annotated[
    Path | None,
    typer.Option("--policy", envvar="SPIRALWATCH_POLICY", metavar="FILE", help="A TOML policy file."),
]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def warn(message: str) -> None:
    """Print one line on stderr."""
    typer.echo(f"spiralwatch: {printable(message)}", err=True)


def fail(message: str, code: int = BAD_INPUT) -> NoReturn:
    warn(message)
    raise typer.Exit(code)


def policy_or_fail(path: Path | None) -> "Policy":
    from spiralwatch.formats.policy_file import PolicyError, load_policy
    from spiralwatch.model.policy import Policy

    try:
        return load_policy(path) if path else Policy()
    except PolicyError as error:
        fail(str(error))


def moment_or_fail(flag: str, text: str, *, ahead: bool = False) -> datetime:
    from spiralwatch.formats.dates import read_moment

    try:
        return read_moment(text, ahead=ahead)
    except ValueError as error:
        fail(f"{flag}: {error}")


def server_or_fail(url: str) -> "Server":
    from spiralwatch.client.fleet.over_http import Server

    try:
        return Server.at(url, token=None)
    except ValueError as error:
        fail(str(error).replace("token=", TOKEN_VARIABLE))  # It is worded for a guard's arguments.


def labels_or_fail(path: Path) -> "dict[str, Truth]":
    from spiralwatch.formats.labels_file import read_labels
    from spiralwatch.text.quantities import plural

    truths, problems = read_labels(path)
    for problem in problems[:_MOST_PROBLEMS]:
        warn(str(problem))
    if problems:
        fail(f"{plural(len(problems), 'problem')} in the labels; mend or delete those rows")
    return truths


def label_pairs_or_fail(pairs: list[str]) -> dict[str, str]:
    """Of a repeated --label NAME=VALUE."""
    labels: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            fail(f"--label: {pair!r:.60} is not NAME=VALUE")
        if labels.setdefault(name, value) != value:
            fail(f"--label: no session has two values of {name!r:.60}; run the command once for each")
    return labels


def is_a_flag(context: typer.Context, name: str) -> bool:
    """Whether a parameter was given on the command line, and not by its variable."""
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def setting(name: str, metavar: str | None, text: str, **details: Any) -> Any:
    """A flag that its SPIRALWATCH_* variable can also set."""
    return typer.Option(f"--{name}", envvar=variable_of(name), metavar=metavar, help=text, **details)


def _label_names(given: list[str] | None) -> list[str]:
    from spiralwatch.model.events import MAX_LABEL_NAME, MAX_LABELS

    names = list(dict.fromkeys(name for text in given or () for name in text.split(",") if name))
    if len(names) > MAX_LABELS:
        raise typer.BadParameter(f"a session has at most {MAX_LABELS} labels, and this names {len(names)}")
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
        help="Split the metrics of cost by this label of the sessions, such as team. It can be repeated.",
    ),
]
HaltTimeoutOption = Annotated[
    float,
    setting(
        "halt-timeout", "SECONDS", "The same for one that is halted, held or awaiting approval.", min=0.1
    ),
]
MaskContentOption = Annotated[
    bool, setting("mask-content", None, "Mask the secrets in events before writing them to Kafka.")
]
