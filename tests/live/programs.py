"""Where the real programs run, and how each coding agent is pointed at a model."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.live.isolation import is_isolated

PROGRAMS = Path(os.environ.get("SPIRALWATCH_TEST_PROGRAMS") or Path(__file__).parents[2] / ".cache" / "live")
PYTHON = PROGRAMS / "python" / "bin" / "python"
"""That of the frameworks and the LiteLLM proxy."""
KEY = "dummy-key"
TASK = "fix the build"


class Sandbox:
    """A new home and an empty repository. Programs get `environment`, and nothing else."""

    def __init__(self, folder):
        assert is_isolated(), "real agents run only under `make live`"
        self.home, self.work, temporary = (Path(folder, name) for name in ("home", "work", "tmp"))
        for path in (self.home, self.work, temporary):
            path.mkdir(parents=True)
        installed = (PROGRAMS / "npm/node_modules/.bin", PROGRAMS / "node/bin", Path(sys.executable).parent)
        self.environment = {
            "PATH": ":".join(map(str, (*installed, "/usr/bin", "/bin"))),
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        }
        self.run("git", "init", "--quiet")

    def run(self, *command, timeout=240):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.work,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        print(*command, f"exited with {done.returncode}", done.stdout[-2000:], done.stderr[-2000:])
        return done

    def write(self, path, content):
        """`path` is under the home folder unless it is absolute. Content that is not text becomes JSON."""
        (path := self.home / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


# Each of these sets a sandbox up for one agent, and returns the command that runs it unattended.


def claude_code(sandbox, model_url):
    sandbox.environment |= {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": model_url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    output = ("--output-format=stream-json", "--verbose")
    return ["claude", "--print", TASK, "--permission-mode=default", *output, "--allowedTools=Bash"]


def codex(sandbox, model_url):
    sandbox.environment["SCRIPTED_KEY"] = KEY
    settings = f"""
        model = "scripted"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{model_url}/v1"
        env_key = "SCRIPTED_KEY"
        wire_api = "responses"
    """
    sandbox.write(".codex/config.toml", settings)
    return [
        "codex",
        "exec",
        "--json",
        "--sandbox=danger-full-access",
        "--dangerously-bypass-hook-trust",
        TASK,
    ]


def gemini_cli(sandbox, model_url):
    sandbox.environment |= {
        "GEMINI_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": model_url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"disableLoopDetection": True},  # or its own would end the run first
    }
    sandbox.write(".gemini/settings.json", settings)
    output = "--output-format=stream-json"
    return ["gemini", "--model=gemini-2.5-flash", "--approval-mode=yolo", output, "--prompt", TASK]


def opencode(sandbox, model_url):
    downloads = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    sandbox.environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in downloads}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model_url}/v1", "apiKey": KEY},
        "models": {"scripted": {}},
    }
    settings = {
        "share": "disabled",
        "permission": {"bash": "allow"},
        "model": "scripted/scripted",
        "provider": {"scripted": provider},
    }
    sandbox.write(sandbox.work / "opencode.json", settings)
    # Before it loads any plug-in, it spends over a minute trying to download this package, unless it has it.
    locked = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    sandbox.write(".config/opencode/package-lock.json", locked)
    (sandbox.home / ".config/opencode/node_modules").mkdir(exist_ok=True)
    return ["opencode", "run", "--format=json", TASK]


def opencode_export(sandbox, session):
    """The file that holds what `opencode export` printed."""
    path = sandbox.home / f"{session}.json"
    sandbox.run("sh", "-c", 'opencode export "$0" > "$1"', session, path)
    return path


CODING_AGENTS = {"claude-code": claude_code, "codex": codex, "gemini-cli": gemini_cli, "opencode": opencode}
