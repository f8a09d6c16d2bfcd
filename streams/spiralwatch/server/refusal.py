"""The way a route says no.

A refusal names the field and the cause. It quotes no value, key or file name, since any may be a secret.
"""


class Refusal(Exception):
    """Answered with this status and `{"error": message}`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
