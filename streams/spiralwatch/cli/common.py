"""What commands share: the policy option and the way to fail."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from spiralwatch.kafka.environment import variable_of
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.model.policy import Policy

BAD_INPUT = 2

PolicyOption = Annotated[
    Path | None,
    typer.Option("--policy", envvar="SPIRALWATCH_POLICY", metavar="FILE", help="A TOML policy file."),
]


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


def setting(name: str, metavar: str | None, text: str, **details: Any) -> Any:
    """A flag that its SPIRALWATCH_* variable can also set."""
    return typer.Option(f"--{name}", envvar=variable_of(name), metavar=metavar, help=text, **details)
