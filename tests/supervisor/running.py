"""`spiralwatch run` in real processes, forked from one that has done the slow imports."""

import multiprocessing
import os
import re
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

from spiralwatch.cli.app import build_app
from tests.support.tools import wait_until

AGENT = [sys.executable, "-IS", str(Path(__file__).with_name("agent.py"))]
AGENT_LINE = shlex.join(AGENT)

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", __name__, "spiralwatch.supervisor.run", "spiralwatch.supervisor.own_server"]
)


class Run:
    """It has no terminal, and `folder` is its home and its working folder."""

    def __init__(self, folder, arguments, stdin="", **variables):
        self.folder = folder
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        for name, text in (("stdin", stdin), ("stdout", ""), ("stderr", "")):
            (folder / name).write_text(text)
        variables |= {"HOME": str(folder), "TMPDIR": str(folder / "tmp"), "PATH": os.environ["PATH"]}
        self.process = _FORKS.Process(target=_main, args=(folder, list(map(str, arguments)), variables))
        self.process.start()

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def announced(self):
        """Its session, and its server's URL."""
        line = r"watching session (.+); halt it at (\S+)/console/"
        return wait_until(lambda: re.search(line, self.stderr), "the run to start").groups()

    def has_said(self, text):
        wait_until(lambda: text in self.stdout + self.stderr, repr(text))

    def wait(self):
        self.process.join(90)
        return self.process.exitcode

    def close(self):
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGTERM)
            self.process.join(5)
            self.process.kill()
        print(self.stdout, self.stderr)  # pytest shows them when the test fails


def is_alive(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


def _main(folder, arguments, variables):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(name, os.O_RDWR), number)
    build_app()(["run", *arguments])
