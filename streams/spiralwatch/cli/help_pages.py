"""Lays out --help as plain text, since Typer's boxes cut off whatever does not fit the terminal.

A command's docstring is its page. A paragraph that starts with a heading, such as `Examples:`, keeps its
lines, so that they can be copied. `Exit codes:` goes last. An option's `rich_help_panel` is its section.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from typer.core import TyperCommand, TyperGroup

KAFKA = "Kafka"
KAFKA_TOPICS = "Kafka topics and writes"
KAFKA_SECURITY = "Kafka security"

_WIDTH = 79
_OPTION_TEXT = " " * 6
_KAFKA_REFERENCE = "topics"  # Elsewhere, the thirty rarer flags would bury the command's own.
_MORE_FLAGS = (
    "It also takes the flags and variables for topic names, new topics, compression, TLS and logins. "
    f"`spiralwatch {_KAFKA_REFERENCE} --help` lists them."
)

Listing = dict[str, dict[str, str]]
"""Under each heading, the commands and a line about each."""


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (one for one in self.params if one.param_type_name == "argument")
        return ["[OPTIONS]", *(str(one.metavar) for one in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_page(self, ctx, {}))


class Group(TyperGroup):
    def listing(self) -> Listing:
        return {"Commands": {name: _paragraphs(one.help)[0] for name, one in self.commands.items()}}

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_page(self, ctx, self.listing()))


def _page(command: Command | Group, context: Any, listing: Listing) -> str:
    text = [*_paragraphs(command.help), *_paragraphs(command.epilog)]
    last = [paragraph for paragraph in text if paragraph.startswith("Exit codes:")]
    parts = [
        " ".join(["Usage:", context.command_path, *command.collect_usage_pieces(context)]),
        *(one if re.match(r"[\w ,]+:\n ", one) else _wrap(one) for one in text if one not in last),
        *_command_lists(listing),
        *_parameter_lists(command, context),
        *last,
    ]
    return "\n\n".join(parts)


def _command_lists(listing: Listing) -> Iterator[str]:
    column = 4 + max((len(name) for lines in listing.values() for name in lines), default=0)
    for heading, lines in listing.items():
        rows = (_wrap(line, " " * column, first=f"  {name}".ljust(column)) for name, line in lines.items())
        yield _section(heading, rows)


def _parameter_lists(command: Command | Group, context: Any) -> Iterator[str]:
    sections: dict[str, list[str]] = {"Arguments": [], "Options": []}
    for parameter in command.get_params(context):
        usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
        heading = getattr(parameter, "rich_help_panel", None) or usual
        sections.setdefault(heading, []).append(_entry(parameter, context))
    if KAFKA in sections and command.name != _KAFKA_REFERENCE:
        del sections[KAFKA_TOPICS], sections[KAFKA_SECURITY]
        sections[KAFKA].append("\n" + _wrap(_MORE_FLAGS, "  "))
    return (_section(heading, entries) for heading, entries in sections.items() if entries)


def _entry(parameter: Any, context: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"  {parameter.metavar}\n{_wrap(parameter.help, _OPTION_TEXT)}"
    name = re.sub(r"[<>]", "", parameter.get_help_record(context)[0])
    if parameter.envvar:
        name = f"{name}  ".ljust(_WIDTH - 3 - len(parameter.envvar)) + f"${parameter.envvar}"
    return f"  {name}\n{_wrap(' '.join([parameter.help, *_notes(parameter)]), _OPTION_TEXT)}"


def _notes(option: Any) -> Iterator[str]:
    least, most = getattr(option, "min", None), getattr(option, "max", None)
    if most is not None and option.metavar != "PORT":
        yield f"From {least} to {most}."
    elif least not in (None, 0, 1):
        yield f"At least {least}."
    if option.multiple:
        yield "May be repeated."
    if option.required:
        yield "Required."
    elif isinstance(option.show_default, str):
        yield f"Default: {option.show_default}."
    elif option.default is not None and not option.is_flag:
        yield f"Default: {option.default}."


def _section(heading: str, entries: Iterable[str]) -> str:
    return "\n".join([f"{heading}:", *entries])


def _paragraphs(text: str | None) -> list[str]:
    return inspect.cleandoc(text).split("\n\n") if text else []


def _wrap(text: str, indent: str = "", *, first: str | None = None) -> str:
    return textwrap.fill(
        " ".join(text.split()),
        _WIDTH,
        initial_indent=first or indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
