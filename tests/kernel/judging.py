"""Judges events here, or in a process that runs on the twins."""

import os
import pickle
import subprocess
import sys

from xxhash import xxh3_64_digest

from spiralwatch import kernel
from spiralwatch.core import Engine, Session, dump_session, load_session
from spiralwatch.model.codec import encode_signal
from tests.kernel.fuzz import ROOT


def judge(runs, states=None):
    """For each run, a digest of every event's signals and signs, and the stored session at its end."""
    engine, outcomes = Engine(), []
    for run, state in zip(runs, states or [None] * len(runs), strict=True):
        session = load_session(state) if state else Session("s")
        verdicts = (engine.apply(session, event) for event in run)
        told = [([encode_signal(signal) for signal in one.signals], one.signs) for one in verdicts]
        outcomes.append(([xxh3_64_digest(repr(one).encode()) for one in told], dump_session(session)))
    return outcomes


def on_the_twins(function, *arguments):
    environment = os.environ | {kernel.SWITCH: "1"}
    command, request = [sys.executable, "-m", __name__], pickle.dumps((function, arguments))
    return pickle.loads(subprocess.check_output(command, input=request, cwd=ROOT, env=environment))


if __name__ == "__main__":
    assert kernel.why_unused
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), sys.stdout.buffer)
