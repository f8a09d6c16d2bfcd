"""The agent's process, run so that whoever started `run` cannot tell that it is in between.

On a terminal the agent stays in our process group, so the keys, reads of the terminal and the shell's job
control reach it as they would without us. Otherwise it leads a group of its own, to which signals are passed.
So on a terminal, a signal that is sent to the whole job, as by `kill %1`, reaches the agent twice.
"""

import os
import resource
import signal
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from signal import Signals

from spiralwatch.supervisor.descendants import Descendants

_FROM_A_TERMINAL = {Signals.SIGINT, Signals.SIGQUIT, Signals.SIGTSTP, Signals.SIGWINCH}
_FROM_A_TERMINAL |= {Signals.SIGTTIN, Signals.SIGTTOU}
_PASSED_ON = _FROM_A_TERMINAL | {Signals.SIGHUP, Signals.SIGTERM, Signals.SIGCONT, Signals.SIGALRM}
_PASSED_ON |= {Signals.SIGUSR1, Signals.SIGUSR2}
_AWAITED = {*_PASSED_ON, Signals.SIGCHLD}
_IGNORED_BY_PYTHON = (Signals.SIGPIPE, Signals.SIGXFSZ)
_CHECK_SECONDS = 0.02
_KILL_SECONDS = 5
_MOST_LISTINGS = 10  # Another user's process cannot be frozen, and may fork for ever.


@contextmanager
def signals_held() -> Iterator[None]:
    """Threads that start in the block never take these signals, which leaves them to `AgentProcess.wait`."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class AgentProcess:
    """For the main thread. Every other thread must have been started under `signals_held`."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Raises `OSError` if the command cannot be started."""
        self.exit_code: int | None = None
        """Below zero, the signal that ended it."""
        self._is_interrupted = False
        self._terminal = _Terminal.of_this_process()
        self._descendants = Descendants()
        signal.signal(Signals.SIGCHLD, lambda *_: None)  # some systems drop one that is ignored
        signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        self._pid = os.posix_spawnp(
            command[0],
            list(command),
            environment,
            setpgroup=os.getpgrp() if self._terminal else 0,
            setsigmask=(),
            setsigdef=_IGNORED_BY_PYTHON,
        )

    def wait(self) -> None:
        """Passes signals on until the agent exits, or another thread calls `interrupt`."""
        while self.exit_code is None and not self._is_interrupted:
            number, has_reached_agent = self._next_signal()
            if number == Signals.SIGCHLD:
                self._reap(follow_stops=True)
            elif not has_reached_agent:
                _send(self._pid if self._terminal else -self._pid, number)

    def interrupt(self) -> None:
        self._is_interrupted = True
        os.kill(os.getpid(), Signals.SIGCHLD)

    def end(self, grace: float) -> set[int]:
        """Ends the agent and all that it started. Returns the processes that even KILL did not end."""
        left = self._freeze()
        for number in (Signals.SIGTERM, Signals.SIGCONT):
            for pid in left:
                _send(pid, number)
        kill_at = time.monotonic() + grace
        while left and time.monotonic() < kill_at + _KILL_SECONDS:
            for pid in left if time.monotonic() >= kill_at else ():
                _send(pid, Signals.SIGKILL)
            time.sleep(_CHECK_SECONDS)
            self._reap(follow_stops=False)
            left = self._descendants.living(self._pid, left)
        if self._terminal:
            self._terminal.restore()
        return left

    def _freeze(self) -> set[int]:
        """So that no loop starts its next pass between the listing and the signal."""
        if self.exit_code is None:  # A listing takes long enough for another request to a model.
            _send(self._pid if self._terminal else -self._pid, Signals.SIGSTOP)
        frozen: set[int] = set()
        for _ in range(_MOST_LISTINGS):
            if not (moving := self._descendants.living(self._pid, frozen) - frozen):
                break
            for pid in moving:
                _send(pid, Signals.SIGSTOP)
            frozen |= moving
        return frozen

    def _next_signal(self) -> tuple[int, bool]:
        """A signal, and whether the terminal sent it, and so sent it to the agent too."""
        if hasattr(signal, "sigwaitinfo"):
            info = signal.sigwaitinfo(_AWAITED)
            number, from_kernel = info.si_signo, info.si_code > 0
        else:  # macOS does not say who sent it
            number, from_kernel = signal.sigwait(_AWAITED), True
        return number, from_kernel and number in _FROM_A_TERMINAL and self._terminal is not None

    def _reap(self, *, follow_stops: bool) -> None:
        """Adopted orphans as well, or a long run would fill up with zombies."""
        with suppress(ChildProcessError):
            while (changed := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                pid, status = changed
                if pid != self._pid:
                    continue
                if not os.WIFSTOPPED(status):
                    self.exit_code = os.waitstatus_to_exitcode(status)
                elif follow_stops and (self._terminal or os.WSTOPSIG(status) != Signals.SIGSTOP):
                    _take(os.WSTOPSIG(status))  # so that the shell sees its job stop


def die_by(number: int) -> None:
    """As the agent did. A shell leaves its loop when Ctrl-C ends a program, but not when that exits."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _take(number)


def _take(number: int) -> None:
    """Lets a signal have its default effect on this process."""
    if number not in (Signals.SIGKILL, Signals.SIGSTOP):
        signal.signal(number, signal.SIG_DFL)
    # While it is held, this merges with one that is pending already, so we do not stop twice.
    os.kill(os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_UNBLOCK, [number]))


def _send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


class _Terminal:
    """An agent that is killed leaves it as it was then, which may be raw and without echo."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._modes = termios.tcgetattr(descriptor) if self._is_ours() else None

    @classmethod
    def of_this_process(cls) -> "_Terminal | None":
        try:
            return cls(os.open(os.ctermid(), os.O_RDWR | os.O_NOCTTY))
        except (OSError, termios.error):
            return None

    def restore(self) -> None:
        with suppress(OSError, termios.error):
            if self._modes and self._is_ours():
                termios.tcsetattr(self._descriptor, termios.TCSANOW, self._modes)

    def _is_ours(self) -> bool:
        return os.tcgetpgrp(self._descriptor) == os.getpgrp()
