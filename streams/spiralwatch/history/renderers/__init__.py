"""One module for each format of a report, and what they share."""
