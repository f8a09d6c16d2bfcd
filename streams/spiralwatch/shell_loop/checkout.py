"""What a git checkout holds right now, whether committed, staged, unstaged or untracked.

The work tree, the index and git's objects are never written. A submodule counts only by its commit.
"""

import glob
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spiralwatch.detectors.iterations.scope import Scope, normalise
from spiralwatch.model.events import is_glob
from spiralwatch.shell_loop import LoopError

Snapshot = dict[str, str]
"""Each file's path from the top of the checkout, and a digest of its mode and content."""

DELETED = "deleted"
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Checkout:
    top: Path
    git_dir: Path

    @classmethod
    def around_current_folder(cls) -> "Checkout":
        def ask(option: str) -> Path:
            return Path(os.fsdecode(_git(Path(), "rev-parse", option).removesuffix(b"\n"))).resolve()

        return cls(ask("--show-toplevel"), ask("--absolute-git-dir"))

    def name_of(self, path: Path) -> str:
        """The name that snapshots give to a path typed in the current folder."""
        return _name(os.fsencode(normalise(os.path.relpath(path.resolve(), self.top))))

    def anchor(self, pattern: str) -> str:
        """A path, folder or glob typed in the current folder, as seen from the top."""
        if not is_glob(pattern) or Path(pattern).is_absolute():
            return self.name_of(Path(pattern))
        any_depth = "" if "/" in pattern else "**/"
        return normalise(f"{glob.escape(self.name_of(Path()))}/{any_depth}{pattern}")

    def snapshot(self) -> Snapshot:
        """Brings a scratch copy of the index up to date. Only changed files are read, and none is stored."""
        with tempfile.TemporaryDirectory(prefix="spiralwatch-") as scratch:
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):  # a new repository has none
                shutil.copy2(self.git_dir / "index", index)  # git needs its time, to tell a racy edit

            def git(*arguments: str, stdin: bytes = b"") -> bytes:
                return _git(self.top, *arguments, stdin=stdin, index=index)

            # Removals go first, since a folder may now stand where a file stood.
            deleted = git("diff-files", "-z", "--name-only", "--diff-filter=D")
            git("update-index", "--force-remove", "-z", "--stdin", stdin=deleted)
            changed = git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            git("update-index", "--add", "--remove", "--info-only", "-z", "--stdin", stdin=changed)
            listing = git("ls-files", "-z", "--stage")
        entries = (entry.split(b"\t", 1) for entry in listing.split(b"\0") if entry)
        return {_name(path): _digest(details) for details, path in entries}


def changes(before: Snapshot, after: Snapshot, left_out: Sequence[str]) -> dict[str, str]:
    """The new digest of each file that differs. A rename is a deletion and a new file."""
    paths = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
    ignored = Scope.of(list(left_out))
    return {path: after.get(path, DELETED) for path in (ignored.outside(paths) if ignored else paths)}


def _digest(details: bytes) -> str:
    mode, blob, _stage = details.decode().split()
    return f"{mode}:{blob[:16]}"


def _name(path: bytes) -> str:
    """Bytes that are not UTF-8 are written as in a URL, so that different names stay different."""
    text = path.decode(errors="surrogateescape")
    return _STRAY_BYTE.sub(lambda stray: f"%{ord(stray[0]) & 0xFF:02X}", text)


def _git(folder: Path, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    command = ["git", "-c", "core.splitIndex=false", *arguments]  # a split index would spill into .git
    try:
        done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise LoopError("git was not found: install it, or put it on PATH") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise LoopError(
            f"git {arguments[0]} said: {said}; "
            "run this in a readable git checkout, or make one with `git init`"
        )
    return done.stdout
