"""A network namespace that has only loopback, and an empty environment. No real agent runs anywhere else."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_INSIDE = "SPIRALWATCH_TEST_ISOLATED"
# Where the programs are, and which copy of spiralwatch to test. Neither can hold a key.
_KEPT = ("SPIRALWATCH_TEST_PROGRAMS", "PYTHONPATH")


def is_isolated():
    return _INSIDE in os.environ and [name for _, name in socket.if_nameindex()] == ["lo"]


def isolate():
    """Starts this Python command again in such a namespace, and returns only there. It needs no root."""
    if _INSIDE not in os.environ:
        environment = {name: os.environ[name] for name in _KEPT if name in os.environ}
        environment |= {_INSIDE: "1", "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        command = ["unshare", "--map-root-user", "--net", sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], command, environment)
    if not is_isolated():
        sys.exit("This network namespace has more than loopback, so no real agent may run in it.")
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
