"""Makes outside text safe to print."""


def printable(text: str) -> str:
    """One line, with control, direction and broken characters spelled out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
