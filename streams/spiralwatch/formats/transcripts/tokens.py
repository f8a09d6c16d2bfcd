"""Counts of tokens, under the names of an event's fields. They add and subtract as any Counter does."""

from collections import Counter
from functools import cache

from spiralwatch.core.prices import spend_of
from spiralwatch.formats.transcripts.values import fields_of, sum_of
from spiralwatch.model.events import Message
from spiralwatch.model.policy import Policy

Tokens = Counter[str]

_ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
_CACHED = ("cached_tokens", "cached_input_tokens", "cache_read_tokens", "cache_read_input_tokens")
_WRITTEN = ("cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens")
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "extra")

_default_policy = cache(Policy)


def tokens(prompt: float, output: float, cached: float = 0, written: float = 0, total: float = 0) -> Tokens:
    """`prompt` includes what was read from the cache and written to it. Some gateways' `total` does not."""
    return +Counter(
        tokens=round(max(total, prompt + output)),
        input_tokens=round(prompt),
        output_tokens=round(output),
        cached_tokens=round(cached),
        cache_write_tokens=round(written),
    )


def tokens_in(usage: object) -> Tokens:
    """From the `usage` of Anthropic's or OpenAI's APIs, or of a harness that borrows their words."""
    flat = dict(fields_of(usage))
    for details in _DETAILS:
        flat |= fields_of(flat.get(details))
    cached, written = (
        max((sum_of(flat, name) for name in names if name in flat), default=0)
        for names in (_CACHED, _WRITTEN)
    )
    # Anthropic's `input_tokens` leaves the cache out.
    prompt = sum_of(usage, "prompt_tokens") or sum_of(usage, "input_tokens", *_ANTHROPIC_CACHE)
    output = sum_of(usage, "completion_tokens") or sum_of(usage, "output_tokens")
    return tokens(prompt, output, cached, written, sum_of(usage, "total_tokens"))


def within_total(used: Tokens, model: str) -> tuple[Tokens, float]:
    """For a reply in a run whose total cost is stated: its counts, and how much of that total they charge.

    An unlisted model keeps only their sum, or a policy's price would charge again what the total does.
    The run then costs what its file says, unless the list comes to more or a policy reprices a listed model.
    """
    if not used:
        return used, 0
    event = Message.model_validate({"session_id": "any", "role": "system", **used})
    cost = spend_of(event, model, _default_policy()).cost_usd
    return (Counter(tokens=used["tokens"]), 0) if cost is None else (used, cost)
