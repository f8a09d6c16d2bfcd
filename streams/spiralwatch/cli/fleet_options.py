"""The flags of a command that reads or changes the live policy, through a server or straight on Kafka.

    @app.command()
    @fleet_options(Role.OPERATOR)
    def example(context: typer.Context, kafka: KafkaSettings | None, url: UrlOption = None) -> None: ...

At most one of `kafka` and `url` is then set.
"""

import functools
import getpass
from collections.abc import Callable
from typing import Annotated, Any

import typer

from spiralwatch.cli.common import fail, is_a_flag, setting
from spiralwatch.cli.kafka_options import Command, optional_kafka_options
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE, URL_VARIABLE
from spiralwatch.kafka.environment import variable_of
from spiralwatch.kafka.roles import Role

WAIT_SECONDS = 15

UrlOption = Annotated[
    str | None,
    setting("url", "URL", f"A server, such as {DEFAULT_URL}. The token is read from {TOKEN_VARIABLE}."),
]
ByOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who makes the change. Otherwise your login name.")
]
NoteOption = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the history.")]
WaitOption = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for every worker to take it up.")
]

_WAYS = ("url", "broker")


def fleet_options(role: Role, *, by_flag_only: bool = False) -> Callable[[Command], Command]:
    """A flag wins over the other way's variable. With `by_flag_only`, the variables name no fleet at all."""

    def decorate(command: Command) -> Command:
        with_kafka = optional_kafka_options.acting_as(role)(command)

        @functools.wraps(with_kafka)
        def run(context: typer.Context, **arguments: Any) -> None:
            given = [way for way in _WAYS if arguments[way]]
            flags = [way for way in _WAYS if is_a_flag(context, way)]
            if empty := [way for way in flags if way not in given]:  # as from an unset shell variable
                fail(f"--{empty[0]} is empty; give an address, or leave the flag out")
            chosen = flags if flags or by_flag_only else given
            if flags[1:]:
                fail("give either --url or --broker, not both")
            if chosen[1:]:
                fail(f"both {URL_VARIABLE} and {variable_of('broker')} are set; give --url or --broker")
            with_kafka(context=context, **arguments | {way: None for way in _WAYS if way not in chosen})

        return run

    return decorate


def author(by: str | None) -> str:
    name = (by or "").strip() or login_name()
    return name or fail("this user has no login name; say who makes the change with --by")


def login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
