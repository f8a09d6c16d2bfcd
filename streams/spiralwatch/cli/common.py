"""What commands share: options, the files that they name, and the way to fail."""

import getpass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE, URL_VARIABLE
from spiralwatch.kafka.environment import variable_of
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.client.fleet.over_http import Server
    from spiralwatch.evaluation import Truth
    from spiralwatch.model.policy import Policy

BAD_INPUT = 2
_MOST_PROBLEMS = 20

FILES_HELP = "Files of events, agents' transcripts, or folders of them. - is standard input."

PolicyOption = Annotated[
    Path | None,
    typer.Option(
        "--policy",
        envvar="SPIRALWATCH_POLICY",
        metavar="FILE",
        help="A TOML policy, in place of the built-in one.",
    ),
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


def fail_for_refused(refused: int, events: int, verb: str) -> NoReturn:
    """Each problem has been printed already."""
    cure = "mend or leave out what is named above"
    fail(f"{plural(refused, 'problem')} in the input; {plural(events, 'event')} {verb}; {cure}")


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
        if "token=" not in str(error):
            fail(str(error))
        # That is worded for a guard's arguments.
        fail(
            f"--url must look like {DEFAULT_URL}, with no login or query, and so must {URL_VARIABLE}; "
            f"a token goes in {TOKEN_VARIABLE}"
        )


def labels_or_fail(path: Path) -> "dict[str, Truth]":
    from spiralwatch.formats.labels_file import read_labels

    truths, problems = read_labels(path)
    for problem in problems[:_MOST_PROBLEMS]:
        warn(str(problem))
    if any(not problem.line for problem in problems):  # of the whole file, and it has said what to do
        raise typer.Exit(BAD_INPUT)
    if problems:
        fail(f"{plural(len(problems), 'problem')} in the labels; mend or delete those rows")
    return truths


def label_pairs_or_fail(pairs: list[str]) -> dict[str, str]:
    """Of a repeated --label NAME=VALUE."""
    labels: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            fail(f"--label: {pair!r:.60} is not NAME=VALUE; write it as in --label team=build")
        if labels.setdefault(name, value) != value:
            fail(f"--label: no session has two values of {name!r:.60}; run the command once for each")
    return labels


def login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


def is_a_flag(context: typer.Context, name: str) -> bool:
    """Whether a parameter was given on the command line, and not by its variable."""
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def setting(name: str, metavar: str | None, text: str, **details: Any) -> Any:
    """A flag that its SPIRALWATCH_* variable can also set."""
    return typer.Option(f"--{name}", envvar=variable_of(name), metavar=metavar, help=text, **details)


MaskContentOption = Annotated[
    bool, setting("mask-content", None, "Mask the secrets in events before writing them to Kafka.")
]
