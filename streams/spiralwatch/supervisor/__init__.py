"""`spiralwatch run`: an unattended agent's process, watched by a server and ended on a stop."""


class RunError(Exception):
    """The run cannot begin. Its text names the cause and the cure."""
