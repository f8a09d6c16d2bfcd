"""The `spiralwatch` command."""

import sys


def main() -> None:
    # An agent waits for this after every tool call, so it skips the loading of typer and the models.
    if sys.argv[1:3] == ["hook", "forward"] and {"-h", "--help"}.isdisjoint(sys.argv):
        from spiralwatch.hooks.forward import forward

        forward(sys.argv[3:])

    from spiralwatch.cli.app import build_app

    build_app()(prog_name="spiralwatch")
