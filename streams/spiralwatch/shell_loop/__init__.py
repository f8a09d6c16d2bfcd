"""Turns each pass of a shell loop over a git checkout into an `iteration` event."""


class LoopError(Exception):
    """The call cannot be carried out, and has recorded nothing."""


class UnreadableChecklist(LoopError):
    """The agent edits this file, so it may well mend it in the next pass."""
