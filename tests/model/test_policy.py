import pytest
from pydantic import ValidationError

from spiralwatch.model.policy import Policy


def test_profiles_take_what_they_leave_out_from_default():
    policy = Policy(
        profiles={"default": {"max_steps": 50, "max_action_repeats": 6}, "mine": {"max_steps": 9}}
    )
    seen = {name: (p.max_steps, p.max_action_repeats) for name, p in policy.profiles.items()}
    assert seen == {"default": (50, 6), "strict": (50, 3), "exploratory": (50, 10), "mine": (9, 6)}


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
