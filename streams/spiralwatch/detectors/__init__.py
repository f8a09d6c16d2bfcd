"""The rules. Each reads a bounded history and reports evidence; none publishes anything."""
