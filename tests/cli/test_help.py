import shlex
import subprocess
import sys

import pytest

from spiralwatch.cli.app import EXAMPLES
from tests.cli.running import commands


@pytest.mark.parametrize(("name", "command"), commands().items())
def test_every_command_has_an_example_that_parses(name, command):
    assert command.epilog.startswith(f"Example: spiralwatch {name} ")
    assert command.make_context(name, shlex.split(EXAMPLES[name])).args == []


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "spiralwatch", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"faust", "aiokafka", "aiohttp", "pydantic"})
