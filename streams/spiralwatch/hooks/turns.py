"""Works out what Gemini CLI's hooks leave unsaid when another hook sends the agent back to work.

That hook's feedback arrives as if it were a person's prompt, and each reply after it holds the earlier ones.
It is told apart by timing, so a prompt that a person queued passes for feedback, and a slow hook's first
feedback for a person's prompt.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime

from spiralwatch.formats.transcripts.values import digest, time_of
from spiralwatch.hooks.dialects import Dialect, Moment, Payload

IS_FEEDBACK = "spiralwatch_is_feedback"
_TOO_SOON_FOR_A_PERSON = 2.0  # seconds
_MOST_SESSIONS = 10_000


@dataclass(slots=True)
class _LastTurn:
    """Texts are held as digests."""

    prompt: str = ""
    feedback: str = ""
    ended: datetime | None = None
    replies: str = ""
    replies_length: int = 0


class Turns:
    """Remembers each session's latest turn. Any thread may call it."""

    def __init__(self) -> None:
        self._sessions: dict[Hashable, _LastTurn] = {}
        self._lock = threading.Lock()

    def explain(self, dialect: Dialect, payload: Payload, caller: Hashable = None) -> Payload:
        """The payload with feedback marked as such, or with only the newest reply."""
        moment = dialect.moments.get(str(payload.get("hook_event_name")))
        if not dialect.prompts_with_feedback or moment not in (Moment.PROMPT, Moment.TURN_END):
            return payload
        key = (caller, digest(payload.get("session_id")))
        with self._lock:
            latest = self._sessions[key] = self._sessions.pop(key, _LastTurn())
            if len(self._sessions) > _MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
            if moment is Moment.PROMPT:
                return {**payload, IS_FEEDBACK: _note_prompt(latest, payload)}
            return {**payload, dialect.last_words: _note_reply(latest, payload, dialect)}


def _note_prompt(latest: _LastTurn, payload: Payload) -> bool:
    """Feedback comes at once. From a slow hook, it is known by its words the second time."""
    now, ended = time_of(payload.get("timestamp")), latest.ended
    latest.prompt, latest.ended = digest(payload.get("prompt")), None
    is_quick = bool(now and ended and 0 < (now - ended).total_seconds() <= _TOO_SOON_FOR_A_PERSON)
    return is_quick or latest.prompt == latest.feedback


def _note_reply(latest: _LastTurn, payload: Payload, dialect: Dialect) -> object:
    replies, earlier, length = payload.get(dialect.last_words), latest.replies, latest.replies_length
    latest.ended = time_of(payload.get("timestamp"))
    if not isinstance(replies, str):
        return replies
    latest.replies, latest.replies_length = digest(replies), len(replies)
    if not payload.get("stop_hook_active"):
        return replies
    latest.feedback = latest.prompt
    return replies[length:].strip() if digest(replies[:length]) == earlier else replies
