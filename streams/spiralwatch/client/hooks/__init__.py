"""The agent's side of coding-agent hooks. To start fast, a usual call loads only the standard library."""
