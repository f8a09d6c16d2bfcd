"""Finds all that an agent has started. Its process group is not enough: agents give each shell its own.

Outside Linux, it misses a process that had left both the agent's group and its parent before the stop.
"""

import ctypes
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PR_SET_CHILD_SUBREAPER = 36


class _Process(NamedTuple):
    pid: int
    parent: int
    group: int
    state: str


class Descendants:
    """Of this process, from now on."""

    def __init__(self) -> None:
        if sys.platform == "linux":  # so that a process whose parent dies becomes our child, and not init's
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        # A shell hands its own children on with `exec`, as it does the `tee` of `2> >(tee log)`.
        self._not_ours = {process.pid for process in _processes() if process.parent == os.getpid()}

    def living(self, group: int, known: Collection[int] = ()) -> set[int]:
        """`group` and `known` find the orphans that, outside Linux, are no longer below this process."""
        processes, children = list(_processes()), defaultdict(list)
        for process in processes:
            children[process.parent].append(process.pid)
        unvisited = [pid for pid in children[os.getpid()] if pid not in self._not_ours]
        unvisited += [process.pid for process in processes if process.group == group or process.pid in known]
        found = set()
        while unvisited:
            found.add(pid := unvisited.pop())
            unvisited += children.pop(pid, ())
        return found - {process.pid for process in processes if process.state.startswith("Z")}


def _processes() -> Iterator[_Process]:
    return _from_proc() if sys.platform == "linux" else _from_ps()


def _from_proc() -> Iterator[_Process]:
    for folder in (entry for entry in Path("/proc").iterdir() if entry.name.isdigit()):
        with suppress(OSError, ValueError):  # it has just gone
            # The program's name comes before these, in brackets, and may hold anything.
            state, parent, group, *_ = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            yield _Process(int(folder.name), int(parent), int(group), state.decode())


def _from_ps() -> Iterator[_Process]:
    command = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as ps:
        listing = ps.communicate()[0]
    for pid, parent, group, state in map(str.split, listing.splitlines()):
        if int(pid) != ps.pid:
            yield _Process(int(pid), int(parent), int(group), state)
