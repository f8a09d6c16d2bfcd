"""What a model span says was spent."""

from spiralwatch.fingerprint.content import unwrap
from spiralwatch.formats.call_ids import unique_id
from spiralwatch.formats.spans.record import Record
from spiralwatch.formats.spans.reports import ModelCall, known
from spiralwatch.formats.transcripts.tokens import tokens, tokens_in
from spiralwatch.formats.transcripts.values import fields_of, name_of, sum_of

_OPERATIONS = ("chat", "text_completion", "completion", "generate_content")
_VERCEL_OPERATIONS = (".doGenerate", ".doStream")  # the span round these holds their totals
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
_INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_CACHED = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.details.cache_read_tokens",
    "llm.token_count.prompt_details.cache_read",
    "ai.usage.inputTokenDetails.cacheReadTokens",
    "ai.usage.cachedInputTokens",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.details.cache_write_tokens",
    "llm.token_count.prompt_details.cache_write",
    "ai.usage.inputTokenDetails.cacheWriteTokens",
)
_COST = ("gen_ai.cost.total_cost", "llm.cost.total", "operation.cost")


def model_call_in(span: Record) -> ModelCall | None:
    if span.first("langfuse.observation.type") == "generation":
        return _langfuse(span)
    if not (
        span.first("gen_ai.operation.name", "llm.request.type") in _OPERATIONS
        or span.first("openinference.span.kind") == "LLM"
        or span.text("ai.operationId").endswith(_VERCEL_OPERATIONS)
    ):
        return None
    given, output, cached, written = (
        count(span, *names) for names in (_INPUT, _OUTPUT, _CACHED, _CACHE_WRITE)
    )
    return ModelCall(
        model=name_of(known(span.first(*_MODEL))) or None,
        # The conventions count the cache in. Some tracers pass on Anthropic's count, which leaves it out.
        input_tokens=given if given >= cached + written else given + cached + written,
        output_tokens=output,
        cached_tokens=cached,
        cache_write_tokens=written,
        cost_usd=amount(span, *_COST),
        id=unique_id(span.first("gen_ai.response.id")),
    )


def amount(record: Record, *names: str) -> float:
    """The first of these attributes, which may be a number in text. 0 if it is no amount."""
    return sum_of({"amount": record.first(*names)}, "amount")


def count(record: Record, *names: str) -> int:
    return int(amount(record, *names))


def _langfuse(span: Record) -> ModelCall:
    usage, cost = (
        fields_of(unwrap(span.first(f"langfuse.observation.{name}_details"))) for name in ("usage", "cost")
    )
    if "input" in usage:  # Langfuse's own names do not overlap: `input` leaves out `input_cache_read`.
        used = tokens(
            sum_of(usage, *(name for name in usage if "input" in name)),
            sum_of(usage, *(name for name in usage if "output" in name)),
            sum_of(usage, "input_cache_read", "input_cached_tokens", "cache_read_input_tokens"),
            sum_of(usage, "input_cache_creation", "cache_creation_input_tokens"),
        )
    else:
        used = tokens_in(usage)
    return ModelCall(
        name_of(span.first("langfuse.observation.model.name")) or None,
        used["input_tokens"],
        used["output_tokens"],
        used["cached_tokens"],
        used["cache_write_tokens"],
        cost_usd=sum_of(cost, "total") or sum_of(cost, *cost),
    )
