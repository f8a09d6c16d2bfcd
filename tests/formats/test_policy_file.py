import pytest

from spiralwatch.formats.policy_file import PolicyError, dump_policy, load_policy
from spiralwatch.formats.toml_file import MAX_TOML_BYTES

POLICY = """\
mode = "observe"

[profiles.default]
max_action_repeats = 4
max_steps = 100

[agents."café"]
profile = "strict"
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8"):
        (tmp_path / "policy.toml").write_bytes(text.encode(encoding))
        return load_policy("policy.toml")

    return load


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_every_way_of_saving_gives_the_same_policy(load, encoding, line_end):
    policy = load(POLICY.replace("\n", line_end), encoding)
    assert policy.mode == "observe"
    assert policy.profiles["default"].max_action_repeats == 4
    assert policy.agents["café"].profile == "strict"


def test_a_dumped_policy_loads_as_itself(load):
    policy = load(POLICY)
    assert load(dump_policy(policy)).digest == policy.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('mdoe = "observe"', "unknown key mdoe; did you mean mode?"),
        ("[profiles.default]\nmax_action_repeat = 3", "max_action_repeat; did you mean max_action_repeats?"),
        ("[tools.bash]\nNoise-Args = []", "unknown key tools.bash.Noise-Args; did you mean noise_args?"),
        ("max_steps = 3", "did you mean max_steps, under [profiles.NAME]?"),
        ("[tools.bash]\nexcerpts = false", "did you mean excerpts, at the top, before any table?"),
        ("[agents.coder]\nzzz = 1", "unknown key agents.coder.zzz; use profile, mode"),
        ('mode = "loud"', "mode: input should be 'observe', 'advise' or 'enforce', not 'loud'"),
        ("[profiles.mine]\nmax_action_repeats = 1", "profiles.mine.max_action_repeats: input should be"),
        ('[agents.coder]\nprofile = "nope"', "agents.coder.profile: 'nope' is not one of"),
        ("aaa = 1\nbbb = 2", "(and 1 more to fix)"),
        ("\nmode = observe", "not valid TOML: Invalid value (at line 2"),
        ("mode = “observe”", "curly quotes"),
        pytest.param("#" * (MAX_TOML_BYTES + 1), "over the limit", id="too large"),
    ],
)
def test_a_fault_is_one_line_that_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(PolicyError, match=r"\Apolicy\.toml: .*\Z") as raised:
        load(text)
    assert message in str(raised.value)


def test_a_fault_that_profiles_inherit_counts_once(load):
    with pytest.raises(PolicyError, match=r"profiles\.default\.max_step; did you mean max_steps\?$"):
        load("[profiles.default]\nmax_step = 1")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PolicyError, match=r"gone\.toml: cannot be read: No such file"):
        load_policy(tmp_path / "gone.toml")


def test_a_mode_may_be_in_any_case_but_a_name_stays_as_typed(load):
    policy = load('mode = "ADVISE"\n[agents.Coder]\nmode = " Enforce"')
    assert (policy.mode_for("coder"), policy.mode_for("Coder")) == ("advise", "enforce")
