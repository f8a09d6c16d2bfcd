"""One module a command. Each exposes a Typer `app`, and imports what is slow only when it runs."""
