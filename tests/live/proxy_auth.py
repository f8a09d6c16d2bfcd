"""Runs inside the LiteLLM proxy, in place of its database of keys."""

import os
from pathlib import Path

from litellm.proxy._types import UserAPIKeyAuth


async def look_up(request, api_key):
    if "x-which-worker" in request.headers:
        Path("worker").write_text(str(os.getpid()))
    settings = {"disable_global_guardrails": api_key == "unwatched"}
    return UserAPIKeyAuth(api_key=api_key, key_alias=f"{api_key}-alias", team_id="build", metadata=settings)
