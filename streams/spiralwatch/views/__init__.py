"""What the command line and the demo print: tables and lines for people, and JSON for pipes."""
