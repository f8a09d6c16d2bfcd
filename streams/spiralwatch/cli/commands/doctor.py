"""`spiralwatch doctor`: is everything between an agent and its verdict in order?"""

import json
from dataclasses import asdict, replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import Format, fail, server_or_fail, setting
from spiralwatch.cli.kafka_options import optional_kafka_options
from spiralwatch.hooks.agents import AGENTS
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.doctor.findings import Finding

FAILED = 1

_STYLES = {"ok": "green", "warning": "bold yellow", "failed": "bold red"}

app = typer.Typer()


@app.command()
@optional_kafka_options
def doctor(
    kafka: KafkaSettings | None,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help=f"Coding agents that must have hooks: {', '.join(AGENTS)}. For any other, missing hooks "
            "are only a warning.",
        ),
    ] = None,
    url: Annotated[
        str | None,
        setting(
            "url",
            "URL",
            f"The server to check. Its token is read from {TOKEN_VARIABLE}. Default: {DEFAULT_URL}, or "
            "none with --broker.",
        ),
    ] = None,
    role: Annotated[Role, typer.Option(help="With --broker, the role whose ACLs to check.")] = Role.READER,
    timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0.1,
            max=600,
            help="How long to wait for each of the server, the broker and the hooks.",
        ),
    ] = 10,
    output: Annotated[
        Format,
        typer.Option(
            "--format", case_sensitive=False, help="Lines of text, or one JSON object with ok and findings."
        ),
    ] = Format.TABLE,
) -> None:
    """Check each link between an agent and its verdict, and say how to mend what fails.

    It checks the server or broker, the token, the topics, the workers, the applied policy, the hooks and
    the native kernel, and says when each source last sent an event. Run it where the agent runs, with the
    agent's variables. It changes nothing, sends no event and prints no secret.

    Examples:
      spiralwatch doctor
      spiralwatch doctor claude-code
      spiralwatch doctor --broker localhost:9092

    Exit codes:
      0  No check failed. There may be warnings.
      1  A check failed.
    """
    from spiralwatch.doctor.findings import kernel_in_use
    from spiralwatch.doctor.hooks import check_hooks
    from spiralwatch.doctor.server import check_server
    from spiralwatch.views.output import quiet_on_closed_pipe, write_json_line

    for name in set(names or ()) - AGENTS.keys():
        fail(f"{name} is not a known agent; use one of {', '.join(AGENTS)}")
    if not timeout > 0:
        fail("--timeout must be a number of seconds")
    server = server_or_fail(url or DEFAULT_URL) if url or not kafka else None
    findings = check_server(server, timeout) if server else []
    if kafka:
        from spiralwatch.doctor.broker import check_broker

        findings += check_broker(replace(kafka, role=role), timeout)
    findings += check_hooks(names or [], server.url if server else None, timeout)
    findings.append(kernel_in_use())
    findings.sort(key=lambda finding: finding.check == "source")
    is_well = all(finding.state != "failed" for finding in findings)
    with quiet_on_closed_pipe():
        if output is Format.JSON:
            document = {"ok": is_well, "findings": [asdict(finding) for finding in findings]}
            write_json_line(json.dumps(document, default=datetime.isoformat).encode())
        else:
            _print(findings)
    raise typer.Exit(0 if is_well else FAILED)


def _print(findings: list["Finding"]) -> None:
    from rich.text import Text

    from spiralwatch.views.output import plain_console

    console = plain_console()
    for finding in findings:
        state = (f"{finding.state:<9}", _STYLES[finding.state])
        what = printable(": ".join(filter(None, (finding.subject, finding.what))))
        # Unwrapped, so that a cure's command can be copied.
        console.print(Text.assemble(state, f"{finding.check:<9}", what), soft_wrap=True)
        if finding.cure:
            console.print(
                Text.assemble((f"{'':<9}{'cure':<9}", "dim"), printable(finding.cure)), soft_wrap=True
            )
