"""`spiralwatch fit`: weights from labelled runs, or tool hints from any."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import (
    FILES_HELP,
    Format,
    PolicyOption,
    fail,
    labels_or_fail,
    policy_or_fail,
    warn,
)
from spiralwatch.text.os_errors import cause_and_cure

if TYPE_CHECKING:
    from spiralwatch.cli.files import RecordedEvents
    from spiralwatch.evaluation import Truth
    from spiralwatch.fitting.examples import Example
    from spiralwatch.model.policy import Policy

app = typer.Typer()


@app.command()
def fit(
    files: Annotated[list[str], typer.Argument(metavar="EVENTS...", help=FILES_HELP)],
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Fit to these labels: CSV or JSON Lines with session_id, label and onset. A later file "
            "wins.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the weights here, for a policy to name. It may not be an input. Default: print "
            "them, to paste into a policy.",
        ),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Labels of sessions to get right above all, such as regression cases. No figure counts "
            "them, and those still misjudged are listed.",
        ),
    ] = None,
    never_fit: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Score this agent's sessions, but fit on none of them."),
    ] = None,
    together: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT,AGENT",
            help="When validating, leave these agents out as one, because they share tasks or a model.",
        ),
    ] = None,
    from_scratch: Annotated[
        bool,
        typer.Option(
            "--from-scratch",
            help="Give a sign that the sessions never show the weight 0, not its shipped weight.",
        ),
    ] = False,
    policy: PolicyOption = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="Tables and TOML, or one JSON object.")
    ] = Format.TABLE,
) -> None:
    """Fit the weights of the STAGNATION pattern to labelled sessions. With no labels, suggest tool hints.

    Weights need the `fit` extra, and at least 20 usable loops and 50 healthy sessions. A loop is usable
    if no other pattern settles it, and at least four of its tool calls show a sign of stagnation.
    --policy gives the tool hints and thresholds to judge by.

    Examples:
      spiralwatch fit runs.jsonl
      spiralwatch fit runs.jsonl --labels labels.csv --output weights.toml

    Exit codes:
      2  A flag is wrong, some input was refused, or there are too few labels.
    """
    from spiralwatch.cli.files import RecordedEvents, check_output
    from spiralwatch.cli.labels import read_truths
    from spiralwatch.views import fit as fit_view

    rules, events = policy_or_fail(policy), RecordedEvents(files)
    if not labels:
        if output or keep or never_fit or together or from_scratch:
            fail("weights are fitted to labels: add --labels FILE, or leave the other options out for hints")
        _suggest_hints(events, rules, form)
        return
    try:
        from spiralwatch.fitting import validation
    except ImportError as error:
        fail(f"fitting needs its extra: pip install '.[fit]' in spiralwatch's folder ({error})")
    if output:
        check_output(output, [*files, *labels, keep, policy])
    examples, kept = _read(events, read_truths(labels), labels_or_fail(keep) if keep else {}, rules)
    groups = [[agent.strip() for agent in group.split(",")] for group in together or ()]
    named = {*(never_fit or ()), *(agent for group in groups for agent in group)}
    if unknown := named - {example.agent for example in (*examples, *kept)}:
        fail(f"no labelled session has the agent {min(unknown)!r}; check --never-fit and --together")
    try:
        result = validation.fit(
            examples, kept, rules, never_fit=never_fit or (), together=groups, from_scratch=from_scratch
        )
    except validation.TooFewLabels as lack:
        fail(f"{lack}. The shipped weights are the better choice; `spiralwatch evaluate` shows how they do")
    if output:
        try:
            output.write_text(fit_view.weights_file(result), encoding="utf-8")
        except OSError as error:
            fail(f"cannot write {output}: {cause_and_cure(error)}")
    fit_view.show_fit(result, output and _as_named_in(policy, output), as_json=form is Format.JSON)
    events.exit_if_any_refused()


def _as_named_in(policy: Path | None, output: Path) -> Path:
    """A policy reads a relative path from its own folder."""
    if policy is None:
        return output
    folder, file = policy.parent.resolve(), output.parent.resolve() / output.name
    return file.relative_to(folder) if file.is_relative_to(folder) else file


def _suggest_hints(events: "RecordedEvents", policy: "Policy", form: Format) -> None:
    from spiralwatch.fitting.hints import HintFinder
    from spiralwatch.views.fit import show_hints

    finder = HintFinder(policy)
    for event in events:
        finder.add(event)
    events.fail_if_empty("learn from")
    show_hints(finder.suggestions(), as_json=form is Format.JSON)
    events.exit_if_any_refused()


def _read(
    events: "RecordedEvents", labels: "dict[str, Truth]", keep: "dict[str, Truth]", policy: "Policy"
) -> "tuple[list[Example], list[Example]]":
    """The labelled runs, and those to keep. Only their events are held in memory."""
    from spiralwatch.cli.labels import labelled_runs
    from spiralwatch.fitting.examples import read_example

    keep = {name: truth for name, truth in keep.items() if truth.label}
    given = {name: truth for name, truth in labels.items() if truth.label} | keep
    runs, truths = labelled_runs(events, given, policy)
    events.fail_if_empty("learn from")
    if unmatched := sorted(truths.keys() - runs.keys()):
        warn(f"{len(unmatched):,} of {len(truths):,} labels match no session read, such as {unmatched[0]!r}")
    examples = [read_example(runs[name], truths[name], policy) for name in sorted(runs)]
    return (
        [example for example in examples if example.session_id not in keep],
        [example for example in examples if example.session_id in keep],
    )
