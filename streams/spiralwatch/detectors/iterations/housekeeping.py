"""Files that a loop changes on the side, whatever its task. They are known by name, in any case."""

import fnmatch
import re
from collections.abc import Iterable

# A topic is a whole word of the name: fix_plan.md, but not explanation.md. Common words must come first.
_TOPICS = "backlog|guardrails|handoff|learnings|notes|plan|prd|progress|scratchpad|tasks|todo|worklog"
_FIRST_WORDS = "activity|done|feature_list|features|journal|lessons|log|memory|prompt|roadmap|status"
_NOTE_BY_TOPIC = re.compile(rf"(?:^(?:{_FIRST_WORDS})|(?:^|[-_.@ ])(?:{_TOPICS}))[-_. \d]")
_PROSE = (".md", ".txt", ".rst", ".log")
_RECORDS = (".json", ".jsonl", ".yaml", ".yml")


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)))


_NOTE_FILES = _any_of(("agent.md", "agents.md", "claude.md", "gemini.md", "*.log", "*.pid"))
_NOTE_FOLDERS = ("logs", ".agent", ".beads", ".taskmaster")
# "Ralph" is the common name of such a loop, and its runners keep their files under it.
_RUNNER = re.compile(r"(?:^|/)\.ralph|^(?:scripts/)?ralph[-_./]")
_MANIFESTS = _any_of(
    (
        "package.json", "deno.json", "pnpm-workspace.yaml", "tsconfig*.json", "jsconfig.json", "biome.json",
        "*.config.[jt]s", "*.config.[cm][jt]s", ".eslintrc*", ".prettierrc*", ".npmignore",
        "pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "pipfile", "tox.ini", "pytest.ini",
        "cargo.toml", "go.mod", "go.sum", "gemfile", "*.gemspec", "composer.json", "mix.exs", "pubspec.yaml",
        "pom.xml", "*.gradle", "*.gradle.kts", "*.csproj", "*.sln", "package.swift", "package.resolved",
        "*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "makefile", "justfile", "cmakelists.txt",
        ".gitignore", "readme", "readme.*", "changelog", "changelog.*",
    )
)  # fmt: skip


def is_note(path: str) -> bool:
    """What the loop writes to itself: its plan, its log and its runner's state. This is never work."""
    *folders, name = path.lower().split("/")
    # Deeper down, a tasks.json or a logs/ is more likely part of the product.
    is_record = name.endswith(_RECORDS) and not folders
    return bool(
        _NOTE_FILES.match(name)
        or ((is_record or name.endswith(_PROSE)) and _NOTE_BY_TOPIC.search(name))
        or (folders and folders[0] in _NOTE_FOLDERS)
        or _RUNNER.search(path.lower())
    )


def is_manifest(path: str) -> bool:
    """What describes the project or its build, and so changes along with the work."""
    return bool(_MANIFESTS.match(path.rpartition("/")[2].lower()))


def is_code(path: str) -> bool:
    return not (path.lower().endswith(_PROSE) or is_manifest(path))
