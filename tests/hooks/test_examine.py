import json
import sys

import pytest

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.install import examine, install

# For PostToolUse, with /usr/bin/env as the Python. The live tests hold such digests to Codex's own.
CODEX_HASH = "sha256:26ef11f988b8704aa69b0e7c832c7115ad3606fbe9dde2c77da01778e4700fa8"


@pytest.fixture(autouse=True)
def trusted_by_gemini(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")


def installed(name, server=None, *, project=False, **options):
    path = AGENTS[name].settings_path(project=project)
    install(AGENTS[name], path, server, **options)
    return path


def problems(name):
    return "\n".join(f"{what}: {cure}" for found in examine(AGENTS[name]) for what, cure in found.problems)


def add(path, settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


@pytest.mark.parametrize("name", ["claude-code", "gemini-cli", "opencode"])
def test_a_fresh_install_is_sound_and_a_second_is_not(name):
    assert examine(AGENTS[name]) == []
    path = installed(name, "http://[::1]:9")
    [found] = examine(AGENTS[name])
    assert (found.path, found.server, found.problems) == (path, "http://[::1]:9", [])
    installed(name, project=True)
    assert f"installed twice, also in {path}: run `spiralwatch hook uninstall {name} --project`" in problems(
        name
    )


def test_the_home_folder_is_no_second_install(home, monkeypatch):
    installed("claude-code")
    monkeypatch.chdir(home)
    assert len(examine(AGENTS["claude-code"])) == 1


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("claude-code", "Hooks-Revision"),
        ("codex", "PreModelRequest"),
        ("gemini-cli", "BeforeTool"),
        ("opencode", "PostToolBatch"),
    ],
)
def test_hooks_that_lack_a_part_are_out_of_date(name, part):
    path = installed(name, "http://localhost:9", project=True)
    path.write_text(path.read_text().replace(part, "Other"))
    assert "out of date" in problems(name)
    assert f"`spiralwatch hook install {name} --project --url http://localhost:9`" in problems(name)


@pytest.mark.parametrize("name", ["gemini-cli", "opencode"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_however_it_was_saved(name, encoding):
    path = installed(name, "http://localhost:9")
    comment = "// mine\n/* too */" if name == "gemini-cli" else ""
    path.write_text(comment + path.read_text(), encoding, newline="\r\n")
    assert [(found.server, found.problems) for found in examine(AGENTS[name])] == [("http://localhost:9", [])]


def test_a_broken_file_matters_only_if_it_may_hold_our_hooks():
    path = installed("claude-code")
    path.write_text(path.read_text() + ",")
    assert "is not plain JSON" in problems("claude-code")
    path.write_text("{,")
    assert examine(AGENTS["claude-code"]) == []


def test_a_python_that_is_gone(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "old env/python"))
    installed("claude-code", command=True)
    cure = "run `spiralwatch hook install claude-code --command`"
    assert problems("claude-code") == f"the hooks run {sys.executable}, which is gone: {cure}"


def test_claude_code_cannot_post_to_a_private_address():
    installed("claude-code", "http://192.168.1.2")
    assert "--command --url http://192.168.1.2" in problems("claude-code")
    installed("claude-code", "http://192.168.1.2", command=True)
    assert not problems("claude-code")


@pytest.mark.parametrize(
    ("name", "off", "on"),
    [
        ("claude-code", {"disableAllHooks": True}, {"disableAllHooks": False}),
        ("claude-code", {"allowedHttpHookUrls": []}, {"allowedHttpHookUrls": ["http://127.0.0.1:*"]}),
        ("gemini-cli", {"hooksConfig": {"enabled": False}}, {"hooksConfig": {"enabled": True}}),
    ],
)
def test_a_setting_switches_them_off_unless_the_project_overrides_it(name, off, on):
    add(installed(name), off)
    assert next(iter(off)) in problems(name)
    project = AGENTS[name].settings_path(project=True)
    project.parent.mkdir()
    project.write_text(json.dumps(on))
    assert not problems(name)


def test_gemini_can_switch_one_command_off():
    add(
        installed("gemini-cli"),
        {"hooksConfig": {"disabled": [AGENTS["gemini-cli"].handler(None)["command"]]}},
    )
    assert "hooksConfig.disabled" in problems("gemini-cli")


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({}, False),
        ({"..": "TRUST_FOLDER"}, True),
        ({"sibling": "TRUST_PARENT"}, True),
        ({"sibling": "TRUST_FOLDER"}, False),
        ({"/": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, False),
    ],
)
def test_geminis_trust_in_the_folder(rules, trusted, tmp_path, monkeypatch):
    monkeypatch.delenv("GEMINI_CLI_TRUST_WORKSPACE")
    rules = {str((tmp_path / folder).resolve()): level for folder, level in rules.items()}
    installed("gemini-cli").with_name("trustedFolders.json").write_text(json.dumps(rules))
    assert ("does not trust this folder" not in problems("gemini-cli")) == trusted


def test_codexs_trust_in_each_hook(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/env")
    path = installed("codex")
    config = path.with_name("config.toml")
    assert "trusted: PreToolUse, PostToolUse, PreModelRequest" in problems("codex")
    config.write_text(
        f"[hooks.state.'{path}:post_tool_use:0:0']\ntrusted_hash = '{CODEX_HASH}'\nenabled = false"
    )
    assert "trusted: PreToolUse, PreModelRequest" in problems("codex")
    assert "switched off: PostToolUse:" in problems("codex")
    installed("codex", "http://localhost:9")
    assert "trusted: PreToolUse, PostToolUse" in problems("codex")
    config.write_text("[features]\nhooks = false")
    assert "features.hooks" in problems("codex")
    config.write_text("[features")
    assert f"{config}, where Codex keeps its trust, cannot be used" in problems("codex")


def test_codexs_trust_in_the_project(home, tmp_path):
    installed("codex", project=True)
    assert "does not trust this project" in problems("codex")
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(f"[projects.'{tmp_path}']\ntrust_level = 'trusted'")
    assert "does not trust this project" not in problems("codex")
