import pytest
from pydantic import ValidationError

from spiralwatch.model.policy import Policy


def test_profiles_take_what_they_leave_out_from_default():
    policy = Policy(
        profiles={"default": {"max_steps": 50, "max_action_repeats": 6}, "mine": {"max_steps": 9}}
    )
    seen = {name: (p.max_steps, p.max_action_repeats) for name, p in policy.profiles.items()}
    built_in = {"default": (50, 6), "strict": (50, 3), "exploratory": (50, 10), "shell-loop": (50, 6)}
    assert seen == built_in | {"mine": (9, 6)}


def test_a_profile_of_ones_own_named_shell_loop_takes_nothing_from_the_built_in_one():
    own = {"max_steps": 9}
    policy = Policy(profiles={"shell-loop": own, "mine": own}, agents={"coder": {"profile": "strict"}})
    assert policy.profile_for("shell-loop", "coder") == policy.profiles["mine"]


def test_the_built_in_shell_loop_profile_gives_way_to_the_agents():
    policy = Policy(agents={"coder": {"profile": "strict"}})
    assert policy.profile_for("shell-loop", "coder") == policy.profiles["strict"]
    assert policy.profile_for("shell-loop", "other").judge_by_progress
    assert not policy.profile_for(None, "other").judge_by_progress


def test_the_digest_follows_meaning_not_spelling():
    assert Policy(profiles={"default": {"max_action_repeats": 5}}).digest == Policy().digest
    assert Policy.model_validate(Policy().model_dump()).digest == Policy().digest
    assert Policy(mode="observe").digest != Policy().digest


def test_an_agent_must_name_a_real_profile():
    with pytest.raises(ValidationError, match=r"agents\.coder\.profile"):
        Policy(agents={"coder": {"profile": "lax"}})


@pytest.mark.parametrize("thresholds", [{"max_action_repeats": 100}, {"scope_creep_tolerance": 10**30}])
def test_thresholds_out_of_reach_are_refused(thresholds):
    with pytest.raises(ValidationError, match=next(iter(thresholds))):
        Policy(profiles={"default": thresholds})
