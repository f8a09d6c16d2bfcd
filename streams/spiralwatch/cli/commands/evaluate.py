"""`spiralwatch evaluate`: how a policy does on recorded runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import FILES_HELP, Format, PolicyOption, policy_or_fail, warn

if TYPE_CHECKING:
    from spiralwatch.evaluation import Evaluation

_EXAMPLES = 3

app = typer.Typer()


@app.command()
def evaluate(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=FILES_HELP)],
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="CSV or JSON Lines, up to 64 MiB, with session_id and any of label (spiral, healthy or "
            "borderline), outcome (success or failure) and onset (the step where the loop began). A "
            "later file wins.",
        ),
    ] = None,
    policy: PolicyOption = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second policy, to show beside the first.")
    ] = None,
    output: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="Tables, or one JSON object.")
    ] = Format.TABLE,
) -> None:
    """Show what a policy catches in recorded sessions, what it flags wrongly, and what stopping would save.

    Examples:
      spiralwatch evaluate runs.jsonl --labels labels.csv
      spiralwatch evaluate runs.jsonl --compare candidate.toml

    Exit codes:
      2  A flag, a policy or a label is wrong, or some input was refused.
    """
    import msgspec

    from spiralwatch import evaluation
    from spiralwatch.cli.files import RecordedEvents
    from spiralwatch.cli.judging import faults_on_stderr, warn_of_faults
    from spiralwatch.cli.labels import read_truths, tell_of_false_alarms
    from spiralwatch.views.evaluation import render_evaluation
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line

    paths = [policy, compare] if compare else [policy]
    policies = [policy_or_fail(path) for path in paths]
    faults = faults_on_stderr(policies[0])
    recorder = evaluation.Recorder(policies, faults)
    truths = read_truths(labels or ())
    events = RecordedEvents(files)
    for event in events:
        recorder.add(event)
    events.fail_if_empty("evaluate")

    result = evaluation.evaluate(recorder, [str(path or "default policy") for path in paths], truths)
    with quiet_on_closed_pipe():
        if output is Format.JSON:
            write_json_line(msgspec.json.encode(result))
        else:
            console = plain_console()
            for part in render_evaluation(result):
                console.print(part)
    tell_of_false_alarms(recorder.false_alarms, truths)
    _warn_of_gaps(result, len(truths))
    warn_of_faults(faults)
    events.exit_if_any_refused()


def _warn_of_gaps(result: "Evaluation", labelled: int) -> None:
    if unmatched := result.unmatched_labels:
        examples = ", ".join(map(repr, unmatched[:_EXAMPLES]))
        warn(f"the labels of {len(unmatched):,} of {labelled:,} sessions match no session read: {examples}")
    if unread := result.unread_outcomes:
        examples = ", ".join(repr(text[:40]) for text in list(unread)[:_EXAMPLES])
        warn(f"outcomes such as {examples} were taken as unknown; give success or failure in --labels")
