"""What `evaluate` and `fit` know of runs, from labels files and from false alarms among the events."""

import gzip
import pickle
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

from spiralwatch.cli.common import fail, labels_or_fail, warn
from spiralwatch.evaluation import Recorder
from spiralwatch.evaluation.false_alarms import FalseAlarms, is_false_alarm
from spiralwatch.evaluation.truth import Truth, combined
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.text.quantities import plural


def read_truths(paths: Iterable[Path]) -> dict[str, Truth]:
    return combined(*map(labels_or_fail, paths))


def tell_of_false_alarms(false_alarms: FalseAlarms, given: Mapping[str, Truth]) -> None:
    labelled = {name for name, truth in given.items() if truth.label}
    if healthy := false_alarms.truths.keys() - labelled:
        warn(f"false alarms among the events label {plural(len(healthy), 'session')} healthy")
    tell_of_doubt([name for name in false_alarms.in_doubt if name not in labelled])


def tell_of_doubt(sessions: list[str]) -> None:
    if sessions:
        warn(
            f"no label for {plural(len(sessions), 'session')} with both a false alarm and an alert that "
            f"nobody called false, such as {min(sessions)!r}"
        )


def labelled_runs(
    events: Iterable[Event], truths: Mapping[str, Truth], policy: Policy
) -> tuple[dict[str, list[Event]], dict[str, Truth]]:
    """The events of the runs that `truths` or false alarms label, and all the labels."""
    try:
        runs = _gather(events, truths)
    except OSError as error:
        fail(f"cannot set events aside in {gettempdir()}: {error.strerror}; name another folder in TMPDIR")
    recorder = Recorder([policy])
    for event in chain.from_iterable(run for name, run in runs.items() if name not in truths):
        recorder.add(event)
    tell_of_false_alarms(recorder.false_alarms, truths)
    known = combined(recorder.false_alarms.truths, truths)
    return {name: run for name, run in runs.items() if name in known}, known


def _gather(events: Iterable[Event], labelled: Container[str]) -> dict[str, list[Event]]:
    """A false alarm comes after the events that it labels, and a pipe is read once. So those wait on disk."""
    runs: defaultdict[str, list[Event]] = defaultdict(list)
    answered, set_aside = set[str](), 0
    with TemporaryFile() as aside:
        with gzip.open(aside, "wb", compresslevel=1) as packed:
            for event in events:
                if event.session_id in labelled:
                    runs[event.session_id].append(event)
                    continue
                pickle.dump(event, packed)
                set_aside += 1
                if is_false_alarm(event):
                    answered.add(event.session_id)
        aside.seek(0)
        with gzip.open(aside, "rb") as packed:
            for _ in range(set_aside if answered else 0):
                if (event := pickle.load(packed)).session_id in answered:
                    runs[event.session_id].append(event)
    return {name: run for name, run in runs.items() if not all(map(is_false_alarm, run))}
