"""A cost in words, so that one which is unknown never reads as nothing."""


def describe_cost(usd: float, unpriced_tokens: int) -> str:
    """Empty if nothing was spent."""
    is_shown = usd >= 0.005
    if unpriced_tokens:
        return f"at least ${usd:,.2f}" if is_shown else "cost unknown"
    return f"${usd:,.2f}" if is_shown else "under $0.01" if usd else ""
