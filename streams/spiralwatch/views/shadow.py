"""How a candidate policy differs from the one in force, for people to read."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spiralwatch.evaluation.shadow_results import Difference, Opening, Summary
from spiralwatch.model.signals import Wasted
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable
from spiralwatch.views.signals import describe_subject, describe_waste

_STYLES = {"gained": "bold yellow", "lost": "bold magenta", "changed": "bold cyan"}
_INDENT = "\n" + " " * 8


def render_difference(difference: Difference) -> Text:
    text = Text()
    text.append(f"{difference.type.upper():<8}", _STYLES[difference.type])
    text.append(describe_subject(difference.session_id), "bold")
    if difference.agent:
        text.append(f"  {printable(difference.agent)}")
    for side, opening in (("in force: ", difference.in_force), ("candidate:", difference.candidate)):
        text.append(f"{_INDENT}{side} {_describe(opening)}")
    if shown := difference.candidate or difference.in_force:
        text.append(_INDENT + printable(shown.summary), "dim")
    return text


def print_summary(console: Console, summary: Summary) -> None:
    total = summary.total
    if summary.rows:
        console.print()
        console.print(_table(summary))
        console.print()
    console.print(
        f"In {plural(summary.events, 'event')}, the candidate gains {plural(total.gained, 'episode')}, "
        f"loses {total.lost:,}, opens {total.changed:,} differently and {total.same:,} alike."
    )
    for who, wasted in (("the candidate", total.waste_gained), ("the policy in force", total.waste_lost)):
        if wasted != Wasted():
            console.print(f"Waste that only {who} finds: {describe_waste(wasted)}.")


def _describe(opening: Opening | None) -> str:
    if opening is None:
        return "nothing so far"
    return printable(
        f"{opening.severity} at step {opening.step}, {opening.mode}, {', '.join(opening.patterns)}"
    )


def _table(summary: Summary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in ("Agent", "Pattern"):
        table.add_column(heading, overflow="fold")
    for heading in ("Gained", "Lost", "Changed", "Same"):
        table.add_column(heading, justify="right", no_wrap=True)
    for heading in ("Waste gained", "Waste lost"):
        table.add_column(heading, overflow="fold")
    for row in summary.rows:
        counts = (f"{count:,}" for count in (row.gained, row.lost, row.changed, row.same))
        waste = ("" if one == Wasted() else describe_waste(one) for one in (row.waste_gained, row.waste_lost))
        table.add_row(Text(printable(row.agent or "(none)")), Text(printable(row.pattern)), *counts, *waste)
    return table
