import os
import subprocess

import pytest
import typer
from typer.testing import CliRunner

from spiralwatch.cli.commands import iteration


class Repo:
    def __init__(self, top):
        self.top = top
        self.git("init", "-q")
        self.tick(0)

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.top, check=True, capture_output=True).stdout

    def write(self, name, text="text"):
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def tick(self, done, total=20):
        self.write("TODO.md", "- [x] item\n" * done + "- [ ] item\n" * (total - done))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def call(self, *arguments, score=None):
        """The command, run in this process for speed."""
        app = typer.Typer()
        app.command()(iteration.iteration)
        scoring = ["--score-cmd", score] if score else ["--checklist", str(self.top / "TODO.md")]
        return CliRunner().invoke(app, ["--session", "loop", *scoring, *arguments], catch_exceptions=False)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "SPIRALWATCH_"))]:
        monkeypatch.delenv(name)
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    top = tmp_path / "a repo"
    top.mkdir()
    monkeypatch.chdir(top)
    return Repo(top)
