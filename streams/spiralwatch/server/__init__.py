"""The HTTP door: events in, verdicts and alerts out, with or without Kafka behind it."""
