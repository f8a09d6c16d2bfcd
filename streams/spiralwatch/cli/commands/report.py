"""`spiralwatch report`: what loops wasted, from files or from a server's history."""

import os
import shutil
import sys
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import (
    FILES_HELP,
    PolicyOption,
    fail,
    is_a_flag,
    label_pairs_or_fail,
    moment_or_fail,
    policy_or_fail,
    setting,
    warn,
)
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE
from spiralwatch.kafka.environment import variable_of
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import UNWRAPPED, printable

if TYPE_CHECKING:
    from spiralwatch.cli.histories import Episodes
    from spiralwatch.history.selection import EpisodeSelection

app = typer.Typer()


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    HTML = "html"


_BY_SUFFIX = {".csv": Format.CSV, ".json": Format.JSON, ".jsonl": Format.JSON, ".html": Format.HTML}
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".pdf", ".docx")


@app.command()
def report(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help=FILES_HELP)] = None,
    url: Annotated[
        str | None,
        setting(
            "url",
            "URL",
            f"The server to ask. An operator's token is read from {TOKEN_VARIABLE}. Files win over the "
            f"variable. Default: {DEFAULT_URL}.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Only episodes from then on: an age (90s, 30m, 24h, 7d, 2w) or a date, in UTC unless it "
            "names a zone. Default: all.",
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Only episodes before then. It is written as --since is."),
    ] = None,
    by: Annotated[
        str,
        typer.Option(
            metavar="GROUP",
            help="One row for each agent, tool, pattern, cause or label:NAME. An episode counts under the "
            "first pattern that it showed.",
        ),
    ] = "agent",
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's episodes.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="Only sessions with this label. All that are given must match."
        ),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", case_sensitive=False, help="Default: what the suffix of --output says, or else table."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write here, not to standard output. Only a finished report replaces the file.",
        ),
    ] = None,
    false_alarms: Annotated[
        bool,
        typer.Option(
            "--false-alarms",
            help="In place of a report, write the false alarms as labels for `evaluate` and `fit`, in csv "
            "or json.",
        ),
    ] = False,
    jobs: Annotated[
        int,
        typer.Option(
            min=0, max=64, metavar="N", help="Judge files in this many processes; 0 is one for each core."
        ),
    ] = 1,
    policy: PolicyOption = None,
) -> None:
    """Show what loops wasted, by agent, tool, pattern, cause or label, and whether warnings helped.

    It judges the files that you name, or else asks a server for its history. --policy, which also gives
    the prices, and --jobs are for files.

    Examples:
      spiralwatch report ~/.claude/projects --since 7d --by cause
      spiralwatch report --by label:team --output loops.html

    Exit codes:
      1  The server could not be reached.
      2  A flag is wrong, or input was refused. The report covers what was read.
    """
    from spiralwatch.cli.files import RecordedEvents, check_output
    from spiralwatch.cli.histories import InFiles, OnServer
    from spiralwatch.cli.judging import warn_of_faults
    from spiralwatch.history.in_memory import History

    chosen = _selection(by, since, until, agent, label or [])
    suffix = output.suffix.lower() if output else ""
    if suffix in _NOT_WRITTEN:
        fail(f"--output: {suffix} is not written; name a .csv for a spreadsheet, or an .html to print")
    form = form or _BY_SUFFIX.get(suffix, Format.TABLE)
    if false_alarms and form is Format.HTML:
        fail("--false-alarms writes labels, as csv or json")
    if output:
        check_output(output, [*(files or ()), policy])
    write = _write_labels if false_alarms else _write_report
    if not files:
        if is_a_flag(context, "policy"):
            fail("--policy judges files, and a server has judged by its own; name files, or leave it out")
        if url is None and os.environ.get(variable_of("broker")):
            warn(f"asking {DEFAULT_URL}, since report reads no broker; give the --url of `serve --broker`")
        url = DEFAULT_URL if url is None else url
        write(OnServer(url), chosen, form, output, "", f"the history of the server at {url}")
        return
    if is_a_flag(context, "url"):
        fail("give either files or --url, not both")
    rules, events = policy_or_fail(policy), RecordedEvents(files)
    with History() as history:
        episodes = InFiles(history, events, rules, jobs or os.cpu_count() or 1)
        events.fail_if_empty("report on")
        caveat = _caveat(episodes.untimed, episodes.timed, chosen)
        if caveat and (output or false_alarms or form is not Format.TABLE):
            warn(caveat)
        rows = write(episodes, chosen, form, output, caveat, plural(events.read, "event"))
    if rows and form is Format.TABLE and not false_alarms:
        causes = "" if chosen.by == "cause" else "`--by cause` shows what the loops were about, and "
        _tell(f"Next: {causes}`spiralwatch replay` on the same files lists the sessions.")
    warn_of_faults(episodes.faults)
    events.exit_if_any_refused()


def _selection(
    by: str, since: str | None, until: str | None, agent: str | None, pairs: list[str]
) -> "EpisodeSelection":
    from spiralwatch.history.selection import EpisodeSelection

    start = None if since is None else moment_or_fail("--since", since)
    end = None if until is None else moment_or_fail("--until", until)
    if start and end and end <= start:
        fail("--until must be later than --since, as in --since 14d --until 7d")
    if agent == "":  # as from an unset shell variable
        fail("--agent is empty; give a name, or leave the flag out")
    try:
        return EpisodeSelection(by=by, since=start, until=end, agent=agent, labels=label_pairs_or_fail(pairs))
    except ValueError as error:
        fail(f"--by: {error}")


def _caveat(untimed: int, timed: int, chosen: "EpisodeSelection") -> str:
    if not untimed or not (timed or chosen.since or chosen.until):
        return ""
    now = datetime.now(UTC)
    are_in = (chosen.since or now) <= now <= (chosen.until or now)
    fate = "counted as if they began now" if are_in else "left out"
    return f"Episodes whose events have no time ({untimed:,} of {untimed + timed:,}) are {fate}."


def _write_report(
    episodes: "Episodes",
    chosen: "EpisodeSelection",
    form: Format,
    output: Path | None,
    caveat: str,
    source: str,
) -> int:
    """Returns the number of rows. `source` is what was looked at."""
    from spiralwatch.cli.files import names_a_file
    from spiralwatch.history.rendering import present
    from spiralwatch.views.output import json_line

    report = episodes.report(chosen)
    if not report.rows and (chosen.since or chosen.until or chosen.agent or chosen.labels):
        warn("no episode matched; check --since, --until, --agent and --label")
    if report.trouble and form is Format.CSV:  # which has no place to say so
        warn(f"this may be out of date: {report.trouble}")
    if not report.rows:
        caveat = f"Looked at {source}. {caveat}"
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() and not output else UNWRAPPED
    text = present(report, chosen, form, episodes.report, caveat=caveat, width=width)
    # Only a table is for this terminal, whose encoding may not have every letter.
    encoding = sys.stdout.encoding if form is Format.TABLE and not output else "utf-8"
    data = text.encode(encoding, "backslashreplace")
    _write(json_line(data) if form is Format.JSON else data, output)
    if names_a_file(output):
        _tell(f"Wrote {output}: {plural(report.total.episodes, 'loop')}, from {source}.")
    elif not report.rows and form in (Format.CSV, Format.JSON):
        _tell(f"No loop was found in {source}.")
    return len(report.rows)


def _write_labels(
    episodes: "Episodes",
    chosen: "EpisodeSelection",
    form: Format,
    output: Path | None,
    _caveat: str,
    source: str,
) -> int:
    import orjson

    from spiralwatch.cli.files import names_a_file
    from spiralwatch.cli.histories import called_false
    from spiralwatch.cli.labels import tell_of_doubt
    from spiralwatch.text.spreadsheet import csv_of
    from spiralwatch.views.output import json_line

    healthy, in_doubt = called_false(episodes, chosen)
    columns = ("session_id", "label", "by", "note")
    marks = ((one.session_id, one.false_alarm) for one in healthy)
    rows = [(name, "healthy", mark.by if mark else None, mark.note if mark else None) for name, mark in marks]
    if form is Format.JSON:
        _write(
            b"".join(json_line(orjson.dumps(dict(zip(columns, row, strict=True)))) for row in rows), output
        )
    else:
        _write(csv_of(columns, rows).encode(), output)
    warn(f"false alarms label {plural(len(rows), 'session')} healthy")
    tell_of_doubt(in_doubt)
    if names_a_file(output):
        _tell(f"Wrote {output}: {plural(len(rows), 'label')}, from {source}.")
    return len(rows)


def _tell(news: str) -> None:
    typer.echo(printable(news), err=True)


def _write(data: bytes, output: Path | None) -> None:
    from spiralwatch.cli.files import destination
    from spiralwatch.views.output import quiet_on_closed_pipe

    with quiet_on_closed_pipe(), destination(output, mode=0o666) as file:
        file.write(data)
        file.flush()
