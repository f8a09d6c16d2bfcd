"""The agent's side of coding-agent hooks. It must start fast, so it uses only the standard library."""
