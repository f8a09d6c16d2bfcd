import time
from pathlib import Path

import pytest

from spiralwatch.shell_loop import loop
from spiralwatch.shell_loop.state import VERSION, StateFile


def stray(repo, passes, *arguments):
    """An agent that ticks an item, and writes somewhere new out of scope, in each pass."""
    results = []
    for done in range(1, passes + 1):
        repo.tick(done)
        repo.write(f"{done}/stray.txt", str(time.time_ns()))
        results.append(repo.call("--scope", "src", *arguments))
    return results


def state_file(repo):
    return StateFile(repo.top / ".git", "loop")


def test_a_first_call_blames_no_file_unless_the_loop_was_started(repo):
    assert [bool(result.stdout) for result in stray(repo, 2)] == [False, True]
    repo.call("--start")
    assert "stray.txt" in stray(repo, 1)[0].stdout


def test_it_stops_at_force_complete_and_starts_afresh(repo):
    repo.call("--start")
    assert [result.exit_code for result in stray(repo, 5)] == [0, 0, 0, 0, 3]
    assert repo.call("--start").exit_code == 0
    assert stray(repo, 1)[0].exit_code == 0
    assert state_file(repo).load().iteration == 1


def test_observe_says_nothing_and_never_stops(repo, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[agents.coder]\nmode = "observe"')
    results = stray(repo, 7, "--policy", str(policy), "--agent", "coder")
    assert {(result.exit_code, result.output) for result in results} == {(0, "")}


def test_paths_are_read_from_the_current_folder(repo, monkeypatch):
    repo.write("app/[id]/src/a.py")
    monkeypatch.chdir("app/[id]")
    repo.call("--start")
    repo.tick(1)
    for name in ("app/[id]/src/b.py", "app/[id]/deep/x.tmp", "docs/a.md", "src/a\x1b.py"):
        repo.write(name)
    text = repo.call("--scope", "src/*.py", "--scope", "../../docs/", "--ignore", "*.tmp").stdout
    assert r"modified src/a\x1b.py, outside" in text


def test_what_the_score_command_writes_is_not_the_agents_doing(repo):
    repo.call("--start")
    for done in (1, 2):
        assert repo.call("--scope", "src", score=f"echo {done}/9 | tee report.txt").output == ""


def test_an_iteration_that_never_ran_is_not_judged_and_keeps_the_prompt(repo):
    warned = stray(repo, 2)[-1].stdout
    repo.write("half_done.txt")
    assert {(r.exit_code, r.stdout) for r in [repo.call("--did-not-run") for _ in range(6)]} == {(0, warned)}
    repo.tick(3)
    result = repo.call()
    assert result.exit_code == 0
    assert "half_done.txt" in result.stdout


def test_time_is_taken_between_calls_and_an_idle_day_ends_the_session(repo):
    def rewind(seconds):
        state = state_file(repo).load()
        state.time = time.time() - seconds
        state_file(repo).save(state)

    repo.call("--start")
    for _ in range(3):
        rewind(60)
        repo.call()
    rewind(3600)
    assert "not the usual" in repo.call().stdout
    rewind(25 * 3600)
    assert repo.call().stdout == ""
    assert state_file(repo).load().iteration == 1


def test_too_many_files_are_cut_with_a_word(repo, monkeypatch):
    monkeypatch.setattr(loop, "MOST_FILES", 1)
    repo.call("--start")
    repo.write("a")
    repo.write("b")
    assert "2 files changed" in repo.call().stderr


@pytest.mark.parametrize(
    ("stored", "said", "start_exits"), [(bytes([VERSION + 1]), "newer", 2), (b"\x01\x85", "damaged", 0)]
)
def test_unreadable_state_is_refused_and_left(repo, stored, said, start_exits):
    repo.call()
    state_file(repo).path.write_bytes(stored)
    result = repo.call()
    assert result.exit_code == 2
    assert said in result.stderr
    assert state_file(repo).path.read_bytes() == stored
    assert repo.call("--start").exit_code == start_exits


def test_a_failed_call_loses_no_change(repo):
    repo.call("--start", "--scope", "src")
    repo.write("stray.txt")
    assert repo.call(score="false").exit_code == 2
    assert "stray.txt" in repo.call().stdout


def test_outside_a_checkout(repo, monkeypatch):
    monkeypatch.chdir("..")
    result = repo.call()
    assert result.exit_code == 2
    assert "git checkout" in result.stderr


def test_notes_and_manifests_are_in_scope_and_a_stray_path_is_named_once(repo):
    repo.call("--start")
    results = []
    for done in range(1, 8):
        repo.tick(done)
        for name in ("src/a.py", "progress.txt", "AGENTS.md", "package.json", "README.md", "ci/deploy.sh"):
            repo.write(name, str(done))
        results.append(repo.call("--scope", "src"))
    assert "modified ci/deploy.sh, outside" in results[0].stdout
    assert {(result.exit_code, result.output) for result in results[1:]} == {(0, "")}


@pytest.mark.parametrize("ignored", [(), ("--ignore", "progress.txt")])
def test_a_loop_that_only_writes_notes_is_stopped_as_soon_without_its_log(repo, ignored):
    repo.call("--start")
    repo.tick(20)
    codes = []
    for number in range(5):
        repo.write("progress.txt", f"Verified again: {number}")
        codes.append(repo.call(*ignored).exit_code)
    assert codes == [0, 0, 0, 0, 3]


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("", False),
        ("[profiles.default]\nscope_creep_tolerance = 1", False),
        ("[profiles.shell-loop]", True),
        ("[profiles.shell-loop]\njudge_by_progress = true", False),
        ('[agents.coder]\nprofile = "default"', True),
        ('[agents.coder]\nprofile = "default"\n[profiles.shell-loop]\nscope_creep_tolerance = 9', True),
    ],
)
def test_the_policy_still_picks_the_profile(repo, tmp_path, text, warned):
    (policy := tmp_path / "policy.toml").write_text(text)
    options = ("--policy", str(policy), "--agent", "coder", "--scope", "src")
    repo.call("--start", *options)
    repo.write("package.json")
    repo.write("README.md")
    result = repo.call(*options)
    assert (result.exit_code, "package.json" in result.stdout) == (0, warned)


def test_a_checklist_that_was_never_readable_is_an_error_that_start_foretells(repo):
    repo.write("TODO.md", "Some prose.")
    started, first = repo.call("--start"), repo.call()
    assert (started.exit_code, first.exit_code) == (0, 2)
    assert "--score-cmd" in started.stderr
    assert "--score-cmd" in first.stderr


@pytest.mark.parametrize("broken", ['[{"passes": true},', "All done.", None])
def test_a_checklist_that_breaks_has_three_passes_to_be_mended(repo, broken):
    def calls_while_broken(count):
        repo.write("TODO.md", broken) if broken else (repo.top / "TODO.md").unlink()
        return [repo.call() for _ in range(count)]

    repo.call("--start")
    [result] = calls_while_broken(1)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "the loop goes on" in result.stderr
    repo.tick(1)
    assert repo.call().output == ""
    assert [result.exit_code for result in calls_while_broken(4)] == [0, 0, 0, 2]


@pytest.mark.parametrize(
    ("version", "said", "next_level"),
    [(1, "Work to a hard budget", "unfinished items only"), (2, "stay in scope", "Work to a hard budget")],
)
def test_state_of_every_format_opens_and_goes_on(repo, version, said, next_level):
    """Never regenerate a sample. Each is two iterations that ticked an item each, and left stray.txt."""
    state_file(repo).path.parent.mkdir()
    sample = (Path(__file__).parent / "stored" / f"version-{version}.bin").read_bytes()
    assert sample[0] == version
    state_file(repo).path.write_bytes(sample)
    state = state_file(repo).load()
    assert (state.iteration, list(state.files), state.may_go_unscored) == (2, ["TODO.md", "stray.txt"], 3)
    assert said in state.prompt
    state.time = time.time()
    state_file(repo).save(state)
    repo.tick(3)
    repo.write("stray.txt", "2")
    repo.write("other.txt")
    text = repo.call().stdout
    assert "modified other.txt, outside" in text
    assert next_level in text
