"""The class that a LiteLLM proxy's config names. Nothing else in spiralwatch imports LiteLLM."""

import os
from typing import Any
from urllib.parse import quote

from litellm import verbose_logger
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.proxy._types import ProxyException, UserAPIKeyAuth
from litellm.proxy.hooks.responses_id_security import decrypted_response_id
from litellm.responses.utils import ResponsesAPIRequestUtils

from spiralwatch.formats.transcripts.values import Fields, fields_of
from spiralwatch.gateway.warning import with_warning
from spiralwatch.gateway.watch import PATIENCE_SECONDS, Key, Watch
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE, URL_VARIABLE

# No one status will do for every API: Claude Code retries a 400, and Codex all but a 400.
_REFUSALS = {
    "acompletion": (400, "invalid_request_error"),
    "aresponses": (400, "invalid_request_error"),
    "anthropic_messages": (403, "permission_error"),
}
_NOTE = "spiralwatch"


class Guardrail(CustomGuardrail):  # type: ignore[misc]
    def __init__(self, api_base: str = "", api_key: str = "", **settings: Any) -> None:
        super().__init__(**settings)
        self._watch = Watch(
            api_base or os.environ.get(URL_VARIABLE) or DEFAULT_URL,
            api_key or os.environ.get(TOKEN_VARIABLE, ""),
            verbose_logger,
            settings.get("timeout", PATIENCE_SECONDS),
        )

    async def async_pre_call_hook(
        self, user_api_key_dict: UserAPIKeyAuth, cache: object, data: Fields, call_type: str
    ) -> Fields:
        if call_type not in _REFUSALS:
            return data
        caller, previous = user_api_key_dict, data.get("previous_response_id")
        key = Key(caller.api_key or caller.user_id, caller.key_alias, caller.team_alias or caller.team_id)
        ruling = await self._watch.ask(
            data, key, _providers_id(previous) if isinstance(previous, str) else None
        )
        if ruling.refusal:
            headers = {"x-should-retry": "false", "Spiralwatch-Session": quote(ruling.session_id or "")}
            status, kind = _REFUSALS[call_type]
            raise ProxyException(ruling.refusal, kind, None, status, headers)
        if log := data.get("litellm_logging_obj"):
            is_stored = call_type == "aresponses" and data.get("store") is not False
            log.model_call_details[_NOTE] = (key.owner, ruling.session_id, is_stored)
        if ruling.warning:
            data.update(with_warning(data, ruling.warning))
        return data

    async def async_log_success_event(
        self, kwargs: Fields, response_obj: Any, start_time: object, end_time: object
    ) -> None:
        """Runs once the reply has gone out, streamed or not."""
        if not (note := kwargs.get(_NOTE)):
            return
        owner, session_id, is_stored = note
        reply = response_obj if isinstance(response_obj, dict) else response_obj.model_dump(warnings=False)
        logged = fields_of(fields_of(kwargs.get("standard_logging_object")).get("metadata"))
        reply = reply | {
            "id": _providers_id(reply["id"]),
            "model": kwargs.get("model"),  # The reply's own may be the proxy's alias, which has no price.
            "usage": None if kwargs.get("cache_hit") else logged.get("usage_object"),
        }
        await self._watch.tell(reply, owner, session_id, is_stored=is_stored)


def _providers_id(reply_id: str) -> str:
    """The proxy wraps a stored reply's id and then encrypts it. Our hooks may see it at any of the stages."""
    wrapped = decrypted_response_id(reply_id)
    return str(ResponsesAPIRequestUtils.decode_previous_response_id_to_original_previous_response_id(wrapped))
