"""A report for people: as a table for a terminal, and as a page."""
