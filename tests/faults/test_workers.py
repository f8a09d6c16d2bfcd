"""Workers crash and freeze under load.

A busy machine can push a worker past a short session timeout, which is a freeze and may repeat a signal.
So where no repeat is allowed, a worker with a short timeout is alone in the group or already dead.
"""

from tests.faults.launcher import GAPS, POLICY_GAPS
from tests.faults.trial import AFTER_A_FREEZE, BRIEF, PATIENT, Trial


def test_kill_9_at_every_gap_and_at_random_times(broker, namespace, tmp_path):
    with Trial(broker, namespace, tmp_path, seed=1, per_second=200) as trial:
        trial.keep_changing_the_policy()
        for gap in (*GAPS, POLICY_GAPS[-1]):
            trial.wait_crashed(trial.add_worker(BRIEF, crash_at=gap))
        for _ in range(2):
            worker = trial.add_worker(BRIEF)
            trial.wait_ready()
            trial.kill_at_random(worker)
        trial.add_worker(PATIENT)
        found = trial.audit()
    assert found.errors == {}
    assert found.seen["forwarded again"] > 0


def test_a_frozen_worker_that_wakes_loses_and_invents_nothing(broker, namespace, tmp_path):
    with Trial(broker, namespace, tmp_path, seed=2) as trial:
        sleeper = trial.add_worker(BRIEF)
        trial.add_worker(PATIENT)
        trial.wait_ready()
        trial.freeze(sleeper, "before signals")
        trial.freeze(sleeper, "before state")
        # The survivor must now choose between the stale state and the true one.
        trial.terminate(sleeper)
        trial.wait_ready()
        found = trial.audit()
    assert found.errors.keys() <= AFTER_A_FREEZE
