"""The `spiralwatch` command."""


def main() -> None:
    from spiralwatch.cli.app import build_app

    build_app()(prog_name="spiralwatch")
