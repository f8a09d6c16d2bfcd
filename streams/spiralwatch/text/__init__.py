"""Handling of text that came from outside: secrets, terminals and wording."""
