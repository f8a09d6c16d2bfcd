"""Tells a person's words from what a harness sends in the user's role."""

import re

from spiralwatch.formats.transcripts.session import Role

_INSERTS = re.compile(
    r"<(system[-_]reminder|ide_\w+|local-command-\w+|bash-std\w+|[\w-]*notification|[\w-]*-hook"
    r"|environment_context|\w*_instructions|turn_aborted|skill|teammate-message|\w*_context)\b[^>]*>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
_OPENINGS = (
    "Caveat: The messages below",
    "This session is being continued from",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Warning: apply_patch was requested via",
    "Please continue working on the task on whatever approach",
    "Please continue on whatever approach",
)


def speaker(text: str) -> Role:
    """A message with no text, such as a pasted image, is a person's."""
    own_words = _INSERTS.sub("", text).strip()
    is_automatic = own_words.startswith(_OPENINGS) or (text.strip() and not own_words)
    return "system" if is_automatic else "user"
