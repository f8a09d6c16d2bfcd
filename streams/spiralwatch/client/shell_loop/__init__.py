"""Turns each pass of a shell loop over a git checkout into an `iteration` event."""


class LoopError(Exception):
    """The call cannot be carried out, and has recorded nothing."""
