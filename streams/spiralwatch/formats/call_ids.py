"""The ids that models give their calls, which let two reports of one call count once."""

import hashlib
import re

from spiralwatch.formats.transcripts.values import name_of

_COUNTED = re.compile(r"[:_]\d{1,4}$")  # as in `call_0` and `functions.bash:0`
_RANDOM = re.compile(r"[A-Za-z0-9]{20}|(?=[A-Za-z]{0,8}\d)[A-Za-z0-9]{9}")


def unique_id(given: object) -> str:
    """Empty unless the id looks random. Some providers number calls from 0 in every reply."""
    text = name_of(given)
    return text if _RANDOM.search(text) and not _COUNTED.search(text) else ""


def call_event_id(session: str, call_id: object) -> str:
    """`session` is the agent's own name for it. Hooks and telemetry agree on this."""
    return hashlib.blake2b(ascii((session, call_id)).encode(), digest_size=16).hexdigest()
