"""Checks the addresses that users give."""

from urllib.parse import urlsplit


def is_web_address(url: str) -> bool:
    """Whether it starts with http:// or https://, names a host and a usable port, and has no spaces."""
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_web and url.isprintable() and " " not in url
