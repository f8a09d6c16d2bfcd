"""The variables that send an agent's events to the run's server and session."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from spiralwatch.client.fleet.over_http import Server
from spiralwatch.client.lineage import LINK_VARIABLES
from spiralwatch.http_client import SESSION_VARIABLE, URL_VARIABLE

_RESOURCE = "OTEL_RESOURCE_ATTRIBUTES"
_ATTRIBUTES = "spiralwatch."
_RUN = "SPIRALWATCH_RUN"
_EXPORT_DELAY_MS = "100"  # The SDKs' own is 5 seconds for spans, in which a loop makes many calls.


def for_session(server: Server, session_id: str, links: Mapping[str, str]) -> dict[str, str]:
    """All of the agent's variables. An outer run's links are not among them."""
    own = {"session": session_id, **links}
    entries = map(str.strip, os.environ.get(_RESOURCE, "").split(","))
    attributes = [entry for entry in entries if entry and not entry.startswith(_ATTRIBUTES)]
    told = own | {"unattended": "0"} if is_attended() else own
    attributes += [f"{_ATTRIBUTES}{name}={quote(value, safe='')}" for name, value in told.items()]
    return {
        **{name: value for name, value in os.environ.items() if name not in LINK_VARIABLES.values()},
        **{LINK_VARIABLES[field]: value for field, value in links.items()},
        URL_VARIABLE: server.url,
        SESSION_VARIABLE: session_id,
        _RUN: json.dumps(own),
        _RESOURCE: ",".join(attributes),
    }


def outer_run() -> dict[str, str]:
    """The `session` and the links of the run that this process is under. Empty if there is none."""
    with suppress(ValueError, AttributeError):
        return {name: str(value) for name, value in json.loads(os.environ.get(_RUN, "")).items()}
    return {}


def is_attended() -> bool:
    return os.environ.get("SPIRALWATCH_UNATTENDED", "").strip().lower() in ("0", "false", "no")


def agent_name() -> str | None:
    return os.environ.get("SPIRALWATCH_AGENT", "").strip() or None


def for_exporters(server: Server) -> dict[str, str]:
    """Each signal's own variables win over the general ones, and leave metrics where they went."""
    variables = {"OTEL_BSP_SCHEDULE_DELAY": _EXPORT_DELAY_MS, "OTEL_BLRP_SCHEDULE_DELAY": _EXPORT_DELAY_MS}
    for kind in ("traces", "logs"):
        prefix = f"OTEL_EXPORTER_OTLP_{kind.upper()}"
        variables[f"{prefix}_ENDPOINT"] = f"{server.url}/v1/{kind}"
        variables[f"{prefix}_PROTOCOL"] = "http/protobuf"
        if server.token:
            variables[f"{prefix}_HEADERS"] = f"Authorization=Bearer%20{quote(server.token, safe='')}"
    return variables
