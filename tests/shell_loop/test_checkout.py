import os
import shutil

import pytest

from spiralwatch.shell_loop.checkout import DELETED, Checkout, changes


def snapshot():
    return Checkout.around_current_folder().snapshot()


def test_every_kind_of_change_is_seen(repo):
    for name in ("committed", "staged", "edited", "gone", "old", "same", "to_folder", "to_link/x"):
        repo.write(name, name)
    repo.write(".gitignore", "*.log")
    repo.commit()
    repo.write("dirty_before")
    before = snapshot()
    repo.write("committed")
    repo.commit()
    repo.write("staged")
    repo.git("add", "staged")
    repo.git("mv", "old", "new")
    for name in ("gone", "to_folder"):
        (repo.top / name).unlink()
    shutil.rmtree(repo.top / "to_link")
    for name in ("edited", "untracked", "build.log", "to_folder/x"):
        repo.write(name)
    (repo.top / "to_link").symlink_to("to_folder")
    repo.write("same", "same")
    repo.git("init", "-q", "nested")

    changed = changes(before, snapshot(), [])
    deleted = {name for name, digest in changed.items() if digest == DELETED}
    assert deleted == {"gone", "old", "to_folder", "to_link/x"}
    written = {"committed", "staged", "edited", "new", "untracked", "to_folder/x", "to_link"}
    assert changed.keys() - deleted == written
    assert changed["new"] == before["old"]


def test_odd_names_in_a_repository_with_no_commits(repo):
    before = snapshot()
    names = ["a b", "-rf", "line\nbreak", "tab\t", 'quo"te', "*", ":(top)x", "naïve/文.py"]
    for name in [*names, os.fsdecode(b"caf\xe9")]:
        repo.write(name)
    assert changes(before, snapshot(), []).keys() == {*names, "caf%E9"}


@pytest.mark.parametrize("split_index", ["true", "false"])
def test_nothing_of_the_repository_is_written(repo, split_index):
    repo.git("config", "core.splitIndex", split_index)
    repo.commit()
    repo.tick(1)
    repo.write("untracked")

    def everything():
        return {path: path.read_bytes() for path in repo.top.rglob("*") if path.is_file()}

    before = everything()
    assert repo.call().exit_code == 0
    after = everything()
    [state] = after.keys() - before.keys()
    assert state.parent == repo.top / ".git" / "spiralwatch"
    assert before.items() <= after.items()


def test_a_linked_worktree_has_its_own_files_and_state(repo, monkeypatch):
    repo.commit()
    repo.git("worktree", "add", "-q", "../linked")
    repo.write("only_in_the_first")
    monkeypatch.chdir("../linked")
    assert list(snapshot()) == ["TODO.md"]
    assert Checkout.around_current_folder().git_dir == repo.top / ".git/worktrees/linked"
