"""What a hook and the server agree on."""

from urllib.parse import SplitResult, urlsplit

DEFAULT_URL = "http://127.0.0.1:8700"
TOKEN_VARIABLE = "SPIRALWATCH_TOKEN"
# More than a batch of events may hold: an HTTP hook cannot shorten a tool's output before it sends it.
MAX_HOOK_BYTES = 64 * 1024 * 1024
CONTEXT_HEADERS = {
    "SPIRALWATCH_SESSION": "Spiralwatch-Session",
    "SPIRALWATCH_AGENT": "Spiralwatch-Agent",
    "SPIRALWATCH_LABELS": "Spiralwatch-Labels",
    "SPIRALWATCH_UNATTENDED": "Spiralwatch-Unattended",
}


def hook_path(agent: str) -> str:
    return f"/v1/hooks/{agent}"


def hook_url(server: str, agent: str) -> SplitResult:
    """Raises `ValueError`, whose text never holds the address, since that may hold a password."""
    try:
        url = urlsplit(server.rstrip("/") + hook_path(agent))
        is_usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not server.isprintable() or " " in server:
        raise ValueError(f"the server's address must look like {DEFAULT_URL}")
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError(f"the server's address takes no user, password or query; set {TOKEN_VARIABLE}")
    return url
