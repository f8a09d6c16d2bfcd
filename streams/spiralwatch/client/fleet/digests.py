"""An event with digests in place of its content, in which the fleet can still see repeats.

Digests are made after noise is taken out, and have no key. The fleet cannot see a phrase that is chanted,
or a compaction that is not marked as one. Of a message's length it learns only whether it was long.
"""

from collections.abc import Mapping
from typing import Any

from spiralwatch.core.membership import parent_of
from spiralwatch.core.runs import says_it_failed, task_digest
from spiralwatch.detectors.actions.talk import BRIEF_REPLY_LENGTH
from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.fingerprint.action import Fingerprint, fingerprint
from spiralwatch.fingerprint.content import digest
from spiralwatch.fingerprint.intent import Waiting
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.model.events import (
    Event,
    Exploration,
    Iteration,
    Message,
    Planning,
    SessionEnd,
    SessionStart,
    Stage,
    ToolAction,
)
from spiralwatch.model.outcomes import OUTCOME_REACH, read_outcome
from spiralwatch.model.policy import Policy
from spiralwatch.text.words import words_of

# Letters alone, so that no digest is taken for noise or for a status code.
_AS_LETTERS = str.maketrans("0123456789", "ghjkmnpqvz")
# A digest cannot say that a call waits, edits or finds nothing, so a patient poll would look like a loop.
# These fixed words say it, in terms that the fleet reads as it would read the content.
_WAITING_WORDS = {Waiting.PENDING: "queued", Waiting.OUTAGE: "service unavailable"}
# What may leave as it is. A field that is added to the events later stays behind until it is named here.
_PLAIN_FIELDS = frozenset(
    {"type", "session_id", "event_id", "time", "agent", "profile", "labels", "tokens", "cost_usd", "success"}
    | {"tool", "batch_id", "duration_ms", "role", "sender", "choice", "tags", "scope_baseline", "command"}
    | {"iteration", "files_modified", "checklist_score", "checklist_total", "time_spent_ms"}
    | {"activity", "phase", "requirements", "facts", "mode", "depth", "breadth", "goal_met", "preset"}
    | {"compaction", "model", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"}
    | {"stopped", "group_id", "parent_session_id", "task_id", "recipient"}
)
_DEEPEST_STATED = 999_999  # A longer number would count among a brief's words, and make all briefs alike.


def without_content(event: Event, policy: Policy, signs: Mapping[str, float] | None = None) -> Event | None:
    """None for a stage: without the task and the person's words, the fleet would oversee it wrongly."""
    if isinstance(event, Stage):
        return None
    fields: dict[str, Any] = dict.fromkeys(event.__dict__.keys() - _PLAIN_FIELDS)
    if isinstance(event, ToolAction):
        fields |= _digest_action(fingerprint(event, policy.hints_for(event.tool, event.agent)))
        # Sketches would let a short word be guessed. What they showed says nothing of any word.
        fields["signs"] = None if signs is None else dict(signs)
    elif isinstance(event, Message) and event.text is not None:
        fields["text"] = _digest_words(event, event.text)
    elif isinstance(event, Iteration) and event.file_hashes:
        hashes = event.file_hashes.items()
        fields["file_hashes"] = {path: given and _word(digest(given.encode())) for path, given in hashes}
    elif isinstance(event, SessionStart):
        fields |= _digest_start(event, Brief.of(event, policy.phrases))
    elif isinstance(event, SessionEnd):
        fields["outcome"] = _digest_outcome((event.outcome or "")[:OUTCOME_REACH].casefold())
    elif isinstance(event, Planning):
        fields["section"] = _name(event.section)
    elif isinstance(event, Exploration):
        fields |= {"node": _name(event.node), "insight": _name(event.insight)}
        fields["concepts"] = event.concepts and [_name(concept) or "" for concept in event.concepts]
        fields["claims"] = event.claims and {
            _name(claim) or "": truth for claim, truth in event.claims.items()
        }
    return event.model_copy(update=fields)


def _digest_action(action: Fingerprint) -> dict[str, Any]:
    call, result = _word(action.call), _word(action.result)
    fields: dict[str, Any] = {"args_hash": call, "result_hash": result, "success": not action.failed}
    if action.waiting in _WAITING_WORDS:
        fields["result"] = f"{_WAITING_WORDS[action.waiting]} {result}"
    elif action.failed and result and not action.failure:
        fields["result"] = f"no match {result}"
    if action.only_sleeps:
        fields["args"] = "sleep 1"
    elif call and action.waiting is Waiting.PAUSE:
        fields["args"] = f"sleep 1; {call}"
    elif call and action.edit:
        fields["args"] = f"patch {call}"
    return fields


def _digest_words(event: Message, text: str) -> str:
    exact = text.lower().encode()
    quiet = denoise(exact)
    words = b" ".join(quiet.split())
    sent = (words and _word(digest(words))) or ""
    if sent and quiet != exact and (event.sender or event.recipient or parent_of(event)):
        # To a group, another id is other work. Written as a duration, it is still noise to the session.
        sent += f" {digest(exact) % 1_000_000}ms"
    # A long reply is work even with no call, so the fleet must see that it was long.
    return sent.ljust(BRIEF_REPLY_LENGTH + 1) if len(text) > BRIEF_REPLY_LENGTH else sent


def _digest_start(event: SessionStart, brief: Brief | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"preset": brief.preset} if brief else {}
    if not (event.task and event.task.strip()):
        return fields
    name = task_digest(event.task)
    # One word stands for the brief, so that only equal tasks are alike.
    task = name[:8].translate(_AS_LETTERS)
    if brief and brief.stated_depth:
        task += f" depth {min(brief.stated_depth, _DEEPEST_STATED)}"
    return fields | {"task": task, "task_id": event.task_id or name}


def _digest_outcome(outcome: str) -> str | None:
    """None where the words say neither, and the fleet goes by the last call."""
    if read_outcome(outcome) == "failure":  # one of a few fixed words
        return "".join(filter(str.isalnum, outcome))
    if says_it_failed(outcome, otherwise=False):
        return f"failed {_name(outcome)}"  # Without the digest, all runs would fail alike.
    return None if says_it_failed(outcome, otherwise=True) else "success"


def _name(text: str | None) -> str | None:
    return _word(digest(" ".join(words_of(text)).encode())) if text else None


def _word(number: int) -> str | None:
    return f"{number:08x}".translate(_AS_LETTERS) if number else None
