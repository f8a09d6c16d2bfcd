"""`spiralwatch explain`: what each pattern finds, and the thresholds in force."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail
from spiralwatch.text.terminal import printable

app = typer.Typer()


@app.command()
def explain(
    pattern: Annotated[
        str | None, typer.Argument(metavar="[PATTERN]", help="Such as CYCLE, in any letter case.")
    ] = None,
    profile: Annotated[str, typer.Option(metavar="NAME", help="Show this profile's values.")] = "default",
    policy: PolicyOption = None,
) -> None:
    """List the patterns, or describe one: an example, its thresholds and its known false alarms."""
    from spiralwatch.detectors.catalogue import DETECTORS
    from spiralwatch.formats.spellings import snake_case
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe
    from spiralwatch.views.patterns import pattern_in_full, pattern_list

    profiles = policy_or_fail(policy).profiles
    if profile not in profiles:
        fail(f"there is no profile {profile!r}; {_suggest(profile, profiles)}")
    if pattern is None:
        parts = pattern_list(profiles[profile])
    else:
        # A name can stand for more than one detector: SCOPE_CREEP is in two families.
        letters = snake_case(pattern).replace("_", "")
        found = [one for one in DETECTORS if one.pattern.replace("_", "").lower() == letters]
        if not found:
            fail(f"there is no pattern {pattern!r}; {_suggest(pattern, [one.pattern for one in DETECTORS])}")
        parts = chain.from_iterable(
            pattern_in_full(one, profiles[profile], printable(profile)) for one in found
        )
    with quiet_on_closed_pipe():
        console = plain_console()
        for part in parts:
            console.print(part)


def _suggest(given: str, known: Collection[str]) -> str:
    names, given = {name.lower(): name for name in known}, given.lower()
    close = [name for name in names if given and given in name] or get_close_matches(given, names, n=2)
    if not close:
        return f"choose from {', '.join(names.values())}"
    return f"did you mean {' or '.join(names[name] for name in close)}?"
