"""Runs a command in this process, which spares it the second that a start takes."""

from importlib import import_module

import typer
from typer.testing import CliRunner


def in_process(command, *arguments, **environment):
    """Typer reads every command's flags at each call, so it is given only this one."""
    app = typer.Typer(callback=lambda: None)
    app.add_typer(import_module(f"spiralwatch.cli.commands.{command}").app)
    return CliRunner().invoke(app, [command, *map(str, arguments)], env=environment, catch_exceptions=False)
