"""`spiralwatch policy`: check a policy file, or print the policy in force."""

from pathlib import Path
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail
from spiralwatch.text.terminal import printable

app = typer.Typer()
policy_app = typer.Typer(no_args_is_help=True, help="Check a policy file, or print the policy in force.")
app.add_typer(policy_app, name="policy")

FileArgument = Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The same as --policy.")]


@policy_app.command()
def check(file: FileArgument = None, policy: PolicyOption = None) -> None:
    """Say whether a policy file is valid. Exits with 2 if it is not."""
    path = file or policy
    if path is None:
        fail("name the policy to check: spiralwatch policy check FILE")
    typer.echo(f"{printable(str(path))} is valid; its digest is {policy_or_fail(path).digest}")


@policy_app.command()
def show(file: FileArgument = None, policy: PolicyOption = None) -> None:
    """Print the policy as TOML, with every default filled in."""
    from spiralwatch.formats.policy_file import dump_policy

    effective = policy_or_fail(file or policy)
    typer.echo(f"# policy_digest: {effective.digest}\n{dump_policy(effective)}".encode(), nl=False)
