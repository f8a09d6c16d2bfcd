import pytest

from spiralwatch.formats.policy_file import PolicyError, dump_policy, load_policy
from spiralwatch.model.weights import SHIPPED_WEIGHTS


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        if text is not None:
            (tmp_path / "mine.toml").write_text(text, encoding=encoding)
        (tmp_path / "policy.toml").write_text('[profiles.default]\nstagnation_weights = "mine.toml"')
        return load_policy(tmp_path / "policy.toml")

    return load


@pytest.mark.parametrize("heading", ["", "[profiles.default.stagnation_weights]", "[stagnation_weights]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_beside_the_policy_overrides_the_shipped_weights(load, heading, encoding):
    policy = load(f"{heading}\nreread = 2", encoding)
    assert policy.profiles["strict"].stagnation_weights == SHIPPED_WEIGHTS | {"reread": 2}


def test_the_digest_follows_the_content_and_a_shown_policy_needs_no_file(load, tmp_path):
    policy = load("reread = 2")
    assert load("# a remark\nreread = 2.0").digest == policy.digest != load("reread = 1").digest
    (shown := tmp_path / "shown.toml").write_text(dump_policy(policy), encoding="utf-8")
    assert load_policy(shown).digest == policy.digest


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "(?i)no such file"),
        ("# nothing", "holds no weight"),
        ("reread = ", "not valid TOML"),
        ("rered = 1", "'rered' is no sign"),
        ("reread = -1", "reread: .* 0"),
        ("reread = nan", "reread: "),
        ("reread = true", "reread: .*number"),
    ],
)
def test_a_fault_names_the_file(load, text, reason):
    with pytest.raises(PolicyError, match=reason) as caught:
        load(text)
    assert "profiles.default.stagnation_weights: mine.toml: " in str(caught.value)
