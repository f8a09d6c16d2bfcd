"""The flags of a command that reads or changes the live policy, through a server or straight on Kafka.

    @app.command()
    @fleet_options(Role.OPERATOR)
    def example(where: Where, other: OtherOption = False) -> None: ...

The command's `where` parameter becomes --url and the Kafka flags. Every start loads this module, so what
needs a Kafka client or the models is in `fleets`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from spiralwatch.cli.common import fail, is_a_flag, setting
from spiralwatch.cli.kafka_options import Command, optional_kafka_options, with_parameters
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE, URL_VARIABLE
from spiralwatch.kafka.environment import variable_of
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

WAIT_SECONDS = 15

EXIT_CODES_OF_A_READ = """
Exit codes:
  1  The server or Kafka could not be reached, or Kafka refused access."""
EXIT_CODES_OF_A_CHANGE = """
Exit codes:
  0  The change is in force. With --wait 0, it is recorded.
  1  The server or Kafka could not be reached, Kafka refused access, or the
     change is not yet in force everywhere. The message says which. A change
     that is recorded will take effect, so do not make it again.
  2  The input is wrong, or the server refused it. Nothing was changed."""

Where = KafkaSettings | str | None
"""Kafka, a server's URL, or None if neither is named."""

_UrlOption = Annotated[
    str | None,
    setting(
        "url",
        "URL",
        f"A server, such as {DEFAULT_URL}, in place of --broker. Its token is read from {TOKEN_VARIABLE}.",
    ),
]
ByOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Who makes the change. The name on a token wins over it.",
        show_default="your login name",
    ),
]
NoteOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Why, for `spiralwatch policy history`.")
]
WaitOption = Annotated[
    float,
    typer.Option(
        metavar="SECONDS",
        min=0,
        help="How long to wait until every worker has the change. Guards are not waited for.",
    ),
]

_WAYS = ("url", "broker")


def _flags(*, context: typer.Context, url: _UrlOption = None) -> None:
    """Only the signature is used."""


def fleet_options(role: Role, *, by_flag_only: bool = False) -> Callable[[Command], Command]:
    """A flag wins over the other way's variable. With `by_flag_only`, the variables name no fleet at all."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def there(context: typer.Context, kafka: KafkaSettings | None, url: str | None, **own: Any) -> None:
            command(where=kafka or url, **own)

        parameters = inspect.signature(command).parameters | inspect.signature(_flags).parameters
        with_url = with_parameters(there, [one for name, one in parameters.items() if name != "where"])
        with_kafka = optional_kafka_options.acting_as(role)(with_url)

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
