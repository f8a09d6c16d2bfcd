"""What passes through `run`, and what is left after a stop."""

import os
import pty
import select
import shlex
import signal
import subprocess
import sys

import pytest

from spiralwatch.supervisor import descendants
from tests.cli.running import COMMAND
from tests.supervisor.running import AGENT_LINE, is_alive
from tests.support.tools import require_tool, wait_until


def test_input_output_arguments_and_the_exit_code_pass(start):
    run = start(
        "sh", "-c", 'cat; printf "[%s]" "$@"; echo oops >&2; exit 7', "-", "--port", "a b", stdin="in"
    )
    assert (run.wait(), run.stdout) == (7, "in[--port][a b]")
    assert "\noops\n" in run.stderr
    assert list((run.folder / "tmp").iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGPIPE])
def test_it_dies_by_the_signal_that_the_agent_died_by(start, number):
    assert start("--", "sh", "-c", f"kill -{number} $$").wait() == -number


def test_signals_reach_the_agents_group_once(start):
    traps = "trap 'echo int' INT; trap 'echo usr1' USR1; trap 'wait; exit 9' TERM"
    child = "(trap 'echo child; exit' TERM; trap '' INT USR1; echo ready; sleep 100 & wait) &"
    run = start("--", "sh", "-c", f"{traps}; trap : USR2; {child} for i in 1 2 3 4; do wait; done")
    for number, heard in (
        (0, "ready"),
        (signal.SIGINT, "int"),
        (signal.SIGUSR1, "usr1"),
        (signal.SIGTERM, ""),
    ):
        os.kill(run.process.pid, number)
        wait_until(lambda: heard in run.stdout)  # noqa: B023
    assert (run.wait(), run.stdout.split()) == (9, ["ready", "int", "usr1", "child"])


@pytest.mark.parametrize(("program", "code"), [("./missing", 127), ("./stdin", 126)])
def test_a_command_that_cannot_start_has_the_shells_exit_code(start, program, code):
    run = start("--", program)
    assert run.wait() == code
    assert f"cannot start {program}" in run.stderr


def test_a_stop_ends_all_that_the_agent_started(start):
    script = f"""
        trap 'echo told; exit' TERM
        set -m
        sleep 100 & echo $! >> pids                     # in a group of its own
        (sleep 100 & echo $! >> pids)                   # an orphan
        trap '' USR1; sh -c 'trap "" TERM; echo $$ >> pids; touch deaf; exec sleep 100' &
        {AGENT_LINE} await:deaf fail:20 await:never & wait
    """
    run = start("--enforce", "--grace=0.5", "--", "bash", "-c", script)
    assert (run.wait(), run.stdout) == (3, "told\n")
    assert list(map(is_alive, (run.folder / "pids").read_text().split())) == [False] * 3


def test_a_loop_starts_no_pass_that_escapes_the_term(start):
    loop = "for pass in $(seq 500); do sleep 100 & sleep 0.002; done"
    run = start("--enforce", "--grace=3600", "--", "sh", "-c", f"({loop}) & {AGENT_LINE} fail:20 await:never")
    assert run.wait() == 3


def test_what_a_healthy_agent_leaves_running_is_left_alone(start):
    run = start("--enforce", "--", "sh", "-c", "sleep 100 & echo $!")
    assert run.wait() == 0
    assert is_alive(run.stdout)
    os.kill(int(run.stdout), signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="compares /proc with ps")
def test_ps_tells_what_proc_does():
    require_tool("ps")
    ours = [
        [process[:3] for process in listing() if process.pid == os.getpid()]
        for listing in (descendants._from_proc, descendants._from_ps)
    ]
    assert ours == [[(os.getpid(), os.getppid(), os.getpgrp())]] * 2


class Shell:
    """An interactive bash on a terminal of its own."""

    def __init__(self, folder):
        self.screen = ""
        self.terminal, other_end = pty.openpty()
        variables = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
        # The first terminal that a session's leader opens becomes its own.
        line = f"exec bash --norc --noediting -i <>{os.ttyname(other_end)} >&0 2>&0"
        self.process = subprocess.Popen(
            ["bash", "-c", line],
            cwd=folder,
            env=variables | {"HOME": str(folder), "PS1": "prompt> "},
            start_new_session=True,
        )
        self._other_end = other_end

    def type(self, keys, until):
        os.write(self.terminal, keys.encode())
        shown = len(self.screen)

        def is_shown():
            while select.select([self.terminal], [], [], 0)[0]:
                self.screen += os.read(self.terminal, 4096).decode()
            return until in self.screen[shown:]

        wait_until(is_shown, repr(until))

    def close(self):
        print(self.screen)
        os.close(self.terminal)  # which hangs up on its jobs
        os.close(self._other_end)
        self.process.wait(30)


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    shell.close()


def test_on_a_terminal_the_keys_and_job_control_work_and_a_stop_restores_it(shell, tmp_path):
    (tmp_path / "agent.sh").write_text(
        f"""
        ask() {{ echo "question $1"; until read answer < /dev/tty; do :; done; echo "heard $answer"; }}
        trap 'echo interrupted' INT
        ask 1; ask 2; ask 3
        stty raw -echo
        {AGENT_LINE} fail:20 await:never
        """
    )
    # The job's `cat` is handed down to `run` as a child, but is not the agent's.
    line = f"{shlex.join(COMMAND)} run --enforce -- sh agent.sh 2> >(trap '' INT; exec cat); "
    (tmp_path / "job.sh").write_text(f"{line} echo code $?; stty -a > modes")
    shell.type("bash job.sh\n", until="question 1")
    shell.type("one\n", until="question 2")
    shell.type("\x03", until="interrupted")
    shell.type("\x1a", until="Stopped")
    shell.type("fg\n", until="job.sh")
    shell.type("two\n", until="question 3")
    shell.type("three\n", until="code 3")
    shell.type("echo $((6 * 7))\n", until="42\r")
    assert shell.screen.count("interrupted") == 1
    assert "heard two" in shell.screen
    assert "stopped the agent" in shell.screen
    assert {"echo", "icanon"} <= set((tmp_path / "modes").read_text().split())
