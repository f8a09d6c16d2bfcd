"""What ties a session to others, and the variables in which whoever starts an agent says so."""

import os

from spiralwatch.http_client import SESSION_VARIABLE, trimmed

LINK_VARIABLES = {
    "group_id": "SPIRALWATCH_GROUP_ID",
    "parent_session_id": "SPIRALWATCH_PARENT_SESSION_ID",
    "task_id": "SPIRALWATCH_TASK_ID",
}


def links_from_environment(session_id: object) -> dict[str, str]:
    """The variables are about the session that they name. Any other is its child, and no run of its task."""
    named = os.environ.get(SESSION_VARIABLE)
    if named and str(session_id) != named:
        return {"parent_session_id": named}
    values = {field: trimmed(os.environ.get(variable, "")) for field, variable in LINK_VARIABLES.items()}
    return {field: value for field, value in values.items() if value}
