"""Words for a file or an address that the system refused: its reason, and what to do next."""

import errno
import os

_CURES = {
    errno.ENOENT: "check the path",
    errno.ENOTDIR: "check the path",
    errno.EISDIR: "name a file, not a folder",
    errno.EACCES: "check the owner and permissions",
    errno.EPERM: "check the owner and permissions",
    errno.ENOSPC: "make room on the disk",
    errno.EROFS: "use a disk that can be written to",
}


def cause_and_cure(error: OSError) -> str:
    """It leaves the path out, since that may be a secret given by mistake."""
    return f"{cause(error)}; {_CURES.get(error.errno or 0, 'check the path and its disk')}"


def cause(error: OSError) -> str:
    """Without the words that asyncio wraps round the system's. A failed look-up's number is negative."""
    return os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
