"""The error that Kafka code raises for a person to read."""


class KafkaProblem(Exception):
    """Something an operator can put right. The message is one line: the cause, then the cure."""
