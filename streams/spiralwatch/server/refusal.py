"""The way a route says no."""


class Refusal(Exception):
    """Answered with this status and `{"error": message}`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
