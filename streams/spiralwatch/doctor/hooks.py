"""Checks the hooks of coding agents."""

import re
import shutil
from collections.abc import Collection, Iterator

from spiralwatch.doctor.findings import Finding, State, in_time
from spiralwatch.hooks.agents import AGENTS, CodingAgent
from spiralwatch.hooks.install import examine
from spiralwatch.http_client import is_same_server


def check_hooks(required: Collection[str], url: str | None, seconds: float) -> list[Finding]:
    """`url` is the server that they should report to, if one is being checked."""
    findings = (
        finding for agent in AGENTS.values() for finding in _checked(agent, agent.name in required, url)
    )
    late = f"the agents' settings could not be read in {seconds:g} s"
    return in_time(
        seconds, findings, lambda: Finding("hooks", "failed", late, "check the disk that holds them")
    )


def _checked(agent: CodingAgent, is_required: bool, url: str | None) -> Iterator[Finding]:
    install = f"spiralwatch hook install {agent.name}"
    installations = examine(agent)
    if not installations and (is_required or shutil.which(agent.program)):
        state: State = "failed" if is_required else "warning"
        yield Finding("hooks", state, "no hooks are installed", f"run `{install}`", agent.name)
    for installation in installations:
        problems = list(installation.problems)
        if url and installation.server and not is_same_server(installation.server, url):
            cure = f"run `{install}{' --project' * installation.project} --url {url}`, or check theirs"
            problems.append((f"the hooks report to {installation.server}", cure))
        for what, cure in problems:
            yield Finding(
                "hooks", "failed", _hide_login(f"{installation.path}: {what}"), _hide_login(cure), agent.name
            )
        if not problems:
            yield Finding("hooks", "ok", f"installed and current in {installation.path}", subject=agent.name)


def _hide_login(text: str) -> str:
    """`hook install` writes no password into an address, but a person may have."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
