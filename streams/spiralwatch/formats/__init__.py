"""Readers for the files that people hand us. All leniency about how a file was saved lives here."""

from spiralwatch.formats.reader import BadRecord, read_events
from spiralwatch.formats.source import total_bytes

__all__ = ["BadRecord", "read_events", "total_bytes"]
