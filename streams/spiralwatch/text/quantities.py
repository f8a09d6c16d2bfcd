"""Counts and costs, in words."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_cost(usd: float, unpriced_tokens: int) -> str:
    """Empty if nothing was spent. A cost that is unknown never reads as nothing."""
    is_shown = usd >= 0.005
    if unpriced_tokens:
        return f"at least ${usd:,.2f}" if is_shown else "cost unknown"
    return f"${usd:,.2f}" if is_shown else "under $0.01" if usd else ""
