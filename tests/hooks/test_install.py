import json
import shlex
import sys

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.commands.hook import app
from spiralwatch.hooks.agents import AGENTS

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}
PLUG_IN = ".config/opencode/plugins/spiralwatch.js"
THEIRS = {
    "name": "Zoë",
    "hooks": {"SessionEnd": [{"matcher": "", "hooks": [{"type": "command", "command": "say bye"}]}]},
    "limit": 1.5,
}


def hook(*arguments, code=0):
    result = CliRunner().invoke(app, ["hook", *arguments])
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def path(home):
    (home / ".codex").mkdir()
    return home / FILES["codex"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("flags", [[], ["--project"]])
def test_installing_twice_is_installing_once(name, flags, home, tmp_path, monkeypatch):
    monkeypatch.setenv("SPIRALWATCH_TOKEN", "hunter2")
    path = (tmp_path if flags else home) / FILES[name]
    hook("uninstall", name, *flags)
    assert not path.parent.exists()
    hook("install", name, *flags)
    first = path.read_text()
    assert "Already" in hook("install", name, *flags)
    assert path.read_text() == first == hook("show", name)
    assert "hunter2" not in first
    hook("uninstall", name, *flags)
    assert json.loads(path.read_text()) == {}


@pytest.mark.parametrize(
    ("encoding", "indent", "newline"),
    [("utf-8", 2, "\n"), ("utf-8-sig", 4, "\r\n"), ("utf-16", "\t", "\r\n"), ("cp1252", 2, "\n")],
)
def test_uninstalling_gives_back_the_same_bytes(path, encoding, indent, newline):
    saved = json.dumps(THEIRS, indent=indent, ensure_ascii=False).replace("\n", newline).encode(encoding)
    path.write_bytes(saved)
    hook("install", "codex")
    theirs, ours = json.loads(path.read_text(encoding))["hooks"]["SessionEnd"]
    assert [theirs] == THEIRS["hooks"]["SessionEnd"]
    assert "hook forward codex" in ours["hooks"][0]["command"]
    hook("uninstall", "codex")
    assert path.read_bytes() == saved


def test_a_link_and_its_permissions_are_kept(path, tmp_path):
    real = tmp_path / "dotfile.json"
    real.touch()
    real.chmod(0o640)
    path.symlink_to(real)
    hook("install", "codex")
    assert (path.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "hooks" in json.loads(real.read_text())


def test_a_new_python_or_server_replaces_the_old_and_spares_a_shared_group(path, monkeypatch):
    theirs = {"type": "command", "command": "say bye"}
    old = AGENTS["codex"].handler("http://127.0.0.1:1")
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old, theirs]}]}}))
    monkeypatch.setattr(sys, "executable", "/my tools/it's $python")
    hook("install", "codex")
    kept, ours = json.loads(path.read_text())["hooks"]["Stop"]
    assert kept == {"hooks": [theirs]}
    assert shlex.split(ours["hooks"][0]["command"])[0] == sys.executable


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n// why\n}', "line 2"),
        ("[]", "not a JSON object"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"hooks": []}', "not an object"),
        ('{"hooks": {"Stop": {}}}', "not a list"),
    ],
)
def test_a_file_that_is_not_understood_is_not_touched(path, text, cause):
    path.write_text(text)
    assert cause in hook("install", "codex", code=2)
    assert (path.read_text(), list(path.parent.iterdir())) == (text, [path])


def test_a_write_that_fails_leaves_the_old_file(path, monkeypatch):
    def disk_full(_descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("{}")
    monkeypatch.setattr("os.fsync", disk_full)
    assert "No space" in hook("install", "codex", code=2)
    assert (path.read_text(), list(path.parent.iterdir())) == ("{}", [path])


@pytest.mark.parametrize("url", ["localhost:8700", "http://me:hunter2@localhost", "http://localhost:port"])
def test_an_unusable_address_is_refused(path, url):
    assert "hunter2" not in hook("install", "codex", "--url", url, code=2)
    assert not path.exists()


@pytest.mark.parametrize(
    ("flags", "file"), [([], f"a home/{PLUG_IN}"), (["--project"], ".opencode/plugins/spiralwatch.js")]
)
def test_opencodes_plug_in_comes_and_goes(flags, file, tmp_path):
    url = '--url=http://127.0.0.1:1/a"b\\1'
    hook("install", "opencode", *flags)
    assert "Installed" in hook("install", "opencode", url, *flags)
    assert "Already" in hook("install", "opencode", url, *flags)
    assert (tmp_path / file).read_text() == hook("show", "opencode", url)
    assert r'const SERVER = "http://127.0.0.1:1/a\"b\\1";' in hook("show", "opencode", url)
    assert "Removed" in hook("uninstall", "opencode", *flags)
    assert not (tmp_path / file).exists()


def test_another_plug_in_of_that_name_is_not_touched(home):
    (home / PLUG_IN).parent.mkdir(parents=True)
    (home / PLUG_IN).write_text("// mine")
    assert "rename it" in hook("install", "opencode", code=2)
    assert "Not installed" in hook("uninstall", "opencode")
    assert "--command" in hook("install", "opencode", "--command", code=2)
    assert (home / PLUG_IN).read_text() == "// mine"


@pytest.mark.parametrize(
    ("host", "warning"),
    [("10.1.2.3", "This is one"), ("[fd00::1]", "This is one"), ("watch.example", "If this name")],
)
def test_claude_code_gets_command_hooks_only_by_choice(home, host, warning):
    path = home / FILES["claude-code"]
    assert warning in hook("install", "claude-code", f"--url=http://{host}")
    assert '"command"' not in path.read_text()
    assert "private" not in hook("install", "claude-code", f"--url=http://{host}", "--command")
    assert '"http"' not in path.read_text()
    assert "private" not in hook("install", "claude-code", "--url=http://localhost:8700")
