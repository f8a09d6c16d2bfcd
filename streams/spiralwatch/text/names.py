"""Fits a name into a limit."""

from xxhash import xxh3_64_hexdigest


def shortened_name(name: str, limit: int) -> str:
    """Keeps both ends and a digest of the whole, so that different names stay different."""
    if len(name) <= limit:
        return name
    gap = f"[...{xxh3_64_hexdigest(name.encode(errors='replace'))}...]"
    kept = (limit - len(gap)) // 2
    return name[:kept] + gap + name[-kept:]
