"""What `spiralwatch fit` found, as tables and as TOML to paste."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import tomli_w
import typer

from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.evaluation.figures import Figures
from spiralwatch.fitting.hints import Suggestion
from spiralwatch.text.terminal import printable
from spiralwatch.views.evaluation import delay, rate, table
from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line

if TYPE_CHECKING:
    from spiralwatch.fitting.validation import Fit


def show_fit(fit: "Fit", output: Path | None, *, as_json: bool) -> None:
    with quiet_on_closed_pipe():
        if as_json:
            write_json_line(msgspec.json.encode(fit))
            return
        console = plain_console()
        for part in (*_overall(fit), *_by_agent(fit)):
            console.print(part)
        if fit.left_out == "sessions":
            typer.echo(
                "Too few labels remain without an agent, so these figures say nothing of other agents."
            )
        if fit.kept_misjudged:
            typer.echo(printable(f"Runs to keep that are still misjudged: {', '.join(fit.kept_misjudged)}"))
        typer.echo(f"{_advice(fit.validated.overall, fit.shipped.overall)}\n")
        if output:
            typer.echo("To use them, add to the policy:\n")
            name = tomli_w.dumps({"stagnation_weights": str(output)}).strip()
            typer.echo(f"[profiles.default]\n{_escaped(name)}  # from the policy file's folder")
        else:
            typer.echo(f"[profiles.default.stagnation_weights]\n{weights_file(fit)}", nl=False)


def weights_file(fit: "Fit") -> str:
    figures = fit.fitted.overall
    lines = [
        f"# Written by `spiralwatch fit`, given {figures.spirals_caught.of:,} loops "
        f"and {figures.healthy_flagged.of:,} healthy runs.",
        "# Each weight is added to STAGNATION's score for calls that:",
        *(f"{f'{name} = {weight:.2f}':<28} # {SIGNS[name]}" for name, weight in fit.weights.items()),
    ]
    return "\n".join(lines) + "\n"


def show_hints(suggestions: Sequence[Suggestion], *, as_json: bool) -> None:
    with quiet_on_closed_pipe():
        if as_json:
            write_json_line(msgspec.json.encode({"tools": {one.tool: one.hints for one in suggestions}}))
            return
        if not suggestions:
            typer.echo("# These runs suggest no tool hint. To fit weights, add --labels FILE.")
            return
        typer.echo("# Suggested by these runs. Paste into the policy those that are true of your tools.")
        for tool, hints, reasons in suggestions:
            typer.echo("".join(f"\n# {printable(reason)}" for reason in reasons))
            typer.echo(_escaped(tomli_w.dumps({"tools": {tool: hints}})), nl=False)


def _escaped(toml: str) -> str:
    """Names that would upset a terminal are quoted already, and TOML reads escapes back."""
    return "".join(char if char.isprintable() or char == "\n" else f"\\U{ord(char):08x}" for char in toml)


def _overall(fit: "Fit") -> list[object]:
    columns = [fit.validated.overall, fit.shipped.overall, fit.fitted.overall]
    rows = [
        ["Loops caught", *(rate(figures.spirals_caught) for figures in columns)],
        ["Healthy flagged", *(rate(figures.healthy_flagged) for figures in columns)],
        ["Median delay", *map(delay, columns)],
    ]
    header = ["", f"New, {fit.left_out} left out", "Shipped", "New, on their own runs"]
    return list(table("With every pattern on. The first column is what to expect of new runs.", header, rows))


def _by_agent(fit: "Fit") -> list[object]:
    rows = [
        [
            agent or "(none)",
            *(rate(figures.spirals_caught) for figures in (new, fit.shipped.by_agent[agent])),
            *(rate(figures.healthy_flagged) for figures in (new, fit.shipped.by_agent[agent])),
        ]
        for agent, new in fit.validated.by_agent.items()
    ]
    header = ["Agent", "Caught, left out", "Caught, shipped", "Flagged, left out", "Flagged, shipped"]
    return list(table("By agent", header, rows if len(rows) > 1 else []))


def _advice(new: Figures, shipped: Figures) -> str:
    more_caught = new.spirals_caught.count - shipped.spirals_caught.count
    fewer_flagged = shipped.healthy_flagged.count - new.healthy_flagged.count
    if more_caught <= 0 and fewer_flagged <= 0:
        return "On runs that were left out, the new weights do no better than the shipped ones."
    if more_caught >= 0 and fewer_flagged >= 0:
        return "On runs that were left out, the new weights do better than the shipped ones."
    return "On runs that were left out, the new weights trade false alarms against misses."
