"""Tells a kernel that is older than its checkout. The build runs this file alone."""

from pathlib import Path
from zlib import crc32


def checksum_of_sources() -> int:
    """It is 0 in an installed wheel, which has no sources."""
    return crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("[a-z]*.[ch]"))))
