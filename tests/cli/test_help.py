import functools
import pkgutil
import re
import shlex
import subprocess
import sys

import pytest
import typer

from spiralwatch.cli import commands as modules
from spiralwatch.cli.app import COMMANDS_BY_JOB, build_app
from spiralwatch.cli.help_pages import KAFKA_SECURITY, KAFKA_TOPICS

PROGRAM = typer.main.get_command(build_app())


def every_command(command=PROGRAM, name="spiralwatch"):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from every_command(inner, f"{name} {word}")


COMMANDS = dict(every_command())


@functools.cache
def page(name):
    return COMMANDS[name].get_help(typer.Context(COMMANDS[name], info_name=name))


def test_every_command_is_listed_once_under_its_job():
    listed = [name for names in COMMANDS_BY_JOB.values() for name in names]
    assert sorted(listed) == sorted(module.name for module in pkgutil.iter_modules(modules.__path__))
    assert sorted(listed) == sorted(PROGRAM.commands)
    for job, lines in COMMANDS_BY_JOB.items():
        rows = "".join(f"  {name} +{re.escape(line)}\n" for name, line in lines.items())
        assert re.search(f"{job}:\n{rows}", page("spiralwatch"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_page_has_examples_that_parse(name):
    for example in page(name).split("Examples:\n")[1].split("\n\n")[0].splitlines():
        words = shlex.split(example.partition(" < ")[0])
        assert f"{example} ".startswith(f"  {name} ")
        called = max((known for known in COMMANDS if words[: len(known.split())] == known.split()), key=len)
        assert COMMANDS[called].make_context(called, words[len(called.split()) :]).args == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_page_fits_a_terminal_and_has_each_flag_and_variable_whole(name):
    assert [line for line in page(name).splitlines() if len(line) >= 80] == []
    assert not re.search(r"…|<\w|<=|\{", page(name))
    assert not re.search(r"^Exit codes:\n\S", page(name), re.MULTILINE)
    for option in (one for one in COMMANDS[name].params if one.param_type_name == "option"):
        is_rare = option.rich_help_panel in (KAFKA_TOPICS, KAFKA_SECURITY)
        variable = f" +\\${option.envvar}" if option.envvar else ""
        entry = f"\n  {option.opts[0]}( [^$\n]+)?{variable}\n"
        assert re.search(entry, page("spiralwatch topics" if is_rare else name))
        assert not is_rare or name == "spiralwatch topics" or not re.search(entry, page(name))


def test_an_option_has_its_choices_limits_and_default():
    text = " ".join(page("spiralwatch replay").split())
    assert "--format table|jsonl" in text
    assert "Default: table." in text
    assert "From 0 to 64. Default: 1." in text


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "spiralwatch", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"faust", "aiokafka", "aiohttp", "pydantic", "rich"})
