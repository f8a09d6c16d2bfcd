"""`spiralwatch explain`: what each pattern finds, and the thresholds in force."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail
from spiralwatch.text.terminal import printable

# Alerts show these beside the patterns, so people ask about them too.
_RECOMMENDATIONS = {
    "constrain": "the agent is warned, and goes on within tighter limits",
    "escalate": "a person should look, and answer with `spiralwatch control`",
    "force_complete": "the agent should stop, and its work be taken as it stands",
    "halt": "the agent must stop until an operator answers with continue",
}

app = typer.Typer()


@app.command()
def explain(
    pattern: Annotated[
        str | None,
        typer.Argument(
            metavar="[PATTERN]",
            help="A pattern, such as CYCLE, in any letter case. Without it, all are listed.",
        ),
    ] = None,
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="Show the thresholds of this profile of the policy.")
    ] = "default",
    policy: PolicyOption = None,
) -> None:
    """List the patterns, or describe one: an example, its thresholds and its known false alarms.

    Examples:
      spiralwatch explain
      spiralwatch explain stagnation --profile strict
    """
    from spiralwatch.detectors.catalogue import FAMILIES
    from spiralwatch.detectors.plug_ins import installed, plug_ins_of
    from spiralwatch.formats.spellings import snake_case
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe
    from spiralwatch.views.patterns import pattern_in_full, pattern_list

    in_force = policy_or_fail(policy)
    if profile not in in_force.profiles:
        fail(f"there is no profile {profile!r}; {_suggest(profile, in_force.profiles)}")
    chosen, plug_ins = in_force.profiles[profile], plug_ins_of(in_force)
    families = FAMILIES | ({"Plug-ins": tuple(one.detector for one in plug_ins)} if plug_ins else {})
    unused = sorted(installed().names - in_force.detectors.keys())
    if pattern is None:
        parts = pattern_list(families, chosen)
        if unused:
            parts = chain(parts, [f"Installed, but not in the policy's [detectors]: {', '.join(unused)}"])
    else:
        letters = snake_case(pattern).replace("_", "")
        known = [one for family in families.values() for one in family]
        # A name can stand for more than one detector: SCOPE_CREEP is in two families.
        found = [one for one in known if _letters(one.pattern) == letters]
        if not found and (name := next((name for name in unused if _letters(name) == letters), None)):
            fail(f"{name} is installed, but not switched on: give a --policy that has [detectors.{name}]")
        if not found and (meaning := _RECOMMENDATIONS.get(snake_case(pattern))):
            fail(f"{pattern} is not a pattern, but what an alert recommends: {meaning}")
        if not found:
            fail(f"there is no pattern {pattern!r}; {_suggest(pattern, [one.pattern for one in known])}")
        own = {one.detector.pattern: one.thresholds[profile] for one in plug_ins}
        parts = chain.from_iterable(
            pattern_in_full(one, own.get(one.pattern, chosen), chosen, printable(profile)) for one in found
        )
    with quiet_on_closed_pipe():
        console = plain_console()
        for part in parts:
            console.print(part)


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


def _suggest(given: str, known: Collection[str]) -> str:
    names, given = {name.lower(): name for name in known}, given.lower()
    close = [name for name in names if given and given in name] or get_close_matches(given, names, n=2)
    if not close:
        return f"choose from {', '.join(names.values())}"
    return f"did you mean {' or '.join(names[name] for name in close)}?"
