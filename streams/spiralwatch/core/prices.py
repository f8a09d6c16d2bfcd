"""What an event cost: as it says, or by the policy's prices, or by the list that genai-prices ships with."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from spiralwatch.model.events import Message, ToolAction
from spiralwatch.model.policy import Policy, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_LATEST = datetime(9999, 1, 1, 12, tzinfo=UTC)
_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


class Spend(NamedTuple):
    """None is unknown."""

    tokens: int | None
    cost_usd: float | None


def spend_of(event: ToolAction | Message, model: str | None, policy: Policy) -> Spend:
    """`model` is the latest that the session has named."""
    if event.input_tokens is None and event.output_tokens is None:
        return Spend(event.tokens, event.cost_usd)
    read, written, output = event.cached_tokens or 0, event.cache_write_tokens or 0, event.output_tokens or 0
    fresh = event.input_tokens or 0
    if fresh >= read + written:  # otherwise the sender counts the cache apart, as Anthropic's API does
        fresh -= read + written
    prompt = fresh + read + written
    tokens = prompt + output if event.tokens is None else event.tokens
    lacks_input = tokens > output and not prompt
    if event.cost_usd is not None or not model or lacks_input:
        return Spend(tokens, event.cost_usd)
    price = _own_price(model, policy) or _listed_price(model, event.time, prompt)
    return Spend(tokens, price.of(fresh, output, read, written) if price else None)


def _own_price(model: str, policy: Policy) -> Price | None:
    """The longest name wins, since the order of a policy's tables means nothing."""
    # Brackets are part of some names, as in `claude-opus-4-5[1m]`.
    names = (name for name in policy.prices if fnmatchcase(model.lower(), name.lower().replace("[", "[[]")))
    return policy.prices.get(model) or policy.prices.get(max(sorted(names), key=len, default=model))


def _listed_price(model: str, time: datetime | None, prompt_tokens: int) -> Price | None:
    """The library's own `calc_price` takes as long as judging the event, and may use prices from the web.

    Long-context tiers count, so tokens that are given only as a run's total are priced as one long prompt.
    """
    if not (listed := _look_up(model.lower())):
        return None
    prices = listed.get_prices(time if time and 1 < time.year < _LATEST.year else _LATEST)
    rates = {}
    for name, attribute in _RATES.items():
        if (rate := vars(prices).get(attribute)) is not None:
            tiers = [tier.price for tier in getattr(rate, "tiers", ()) if prompt_tokens > tier.start]
            rates[name] = float(tiers[-1] if tiers else getattr(rate, "base", rate))
    is_priced_otherwise = not rates and any(vars(prices).values())  # by the image or the second
    return None if is_priced_otherwise else Price(**{"input": 0, "output": 0} | rates)


@lru_cache(maxsize=1024)
def _look_up(model: str) -> "ModelInfo | None":
    # These take a quarter of a second to load, and many fleets never need them.
    from genai_prices.data import providers
    from genai_prices.data_snapshot import find_provider_by_id

    model = model.removeprefix("models/")
    prefixed = (model.partition(separator)[::2] for separator in "/:" if separator in model)
    guesses = [
        *((find_provider_by_id(providers, prefix), name) for prefix, name in prefixed),
        *((maker, model) for maker in providers if maker.model_match and maker.model_match.is_match(model)),
        (find_provider_by_id(providers, "aws"), model),  # Bedrock's names say nothing of Bedrock
    ]
    found = (provider.find_model(name, all_providers=providers) for provider, name in guesses if provider)
    return next(filter(None, found), None)
