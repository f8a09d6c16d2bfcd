"""The variables that send an agent's events to the run's server and session."""

import os
from urllib.parse import quote

from spiralwatch.client.fleet.over_http import Server
from spiralwatch.http_client import SESSION_VARIABLE, URL_VARIABLE

_RESOURCE = "OTEL_RESOURCE_ATTRIBUTES"
_SESSION_ATTRIBUTE = "spiralwatch.session"
_EXPORT_DELAY_MS = "100"  # The SDKs' own is 5 seconds for spans, in which a loop makes many calls.


def for_session(server: Server, session_id: str) -> dict[str, str]:
    entries = os.environ.get(_RESOURCE, "").split(",")
    others = [entry for entry in entries if entry.partition("=")[0].strip() not in ("", _SESSION_ATTRIBUTE)]
    return {
        URL_VARIABLE: server.url,
        SESSION_VARIABLE: session_id,
        _RESOURCE: ",".join([*others, f"{_SESSION_ATTRIBUTE}={quote(session_id, safe='')}"]),
    }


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
