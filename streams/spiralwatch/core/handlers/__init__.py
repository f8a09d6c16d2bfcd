"""What each event does to its session: one handler for each family of detectors, and one for commands."""
