"""The hooks of coding agents: their payloads as events, and verdicts as their replies."""
