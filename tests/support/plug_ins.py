"""Plug-in detectors, laid out as an installer leaves them."""

import shutil
import tomllib
from pathlib import Path

from spiralwatch.detectors import plug_ins
from spiralwatch.model.codec import parse_event

EXAMPLE = Path(__file__).parents[2] / "examples" / "undone-edit"
EXAMPLE_POLICY = EXAMPLE / "policy.toml"


def register(folder, monkeypatch, entry_points, package="plug_ins"):
    """Makes `folder` a place that packages are found in, for this process and those that it starts."""
    (record := Path(folder, f"{package}-1.dist-info")).mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    lines = [f"[{plug_ins.GROUP}]", *(f"{name} = {source}" for name, source in entry_points.items())]
    (record / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    plug_ins._load.cache_clear()


def register_example(folder, monkeypatch):
    """Without the seconds that pip takes. tests/test_install.py uses pip."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    package = project["name"].replace("-", "_")
    shutil.copytree(EXAMPLE / package, Path(folder, package))
    register(folder, monkeypatch, project["entry-points"][plug_ins.GROUP], package)


def undoing(session_id="undoer"):
    """Two edits, then each taken back. No built-in detector objects, and the example does at the last."""
    changes = [("a < b", "a <= b"), ("retries = 1", "retries = 9")]
    changes += [(new, old) for old, new in changes]
    call = {"type": "tool_action", "session_id": session_id, "tool": "Edit", "result": "ok", "tokens": 10}
    return [
        parse_event(
            call | {"event_id": old, "args": {"file_path": "a.py", "old_string": old, "new_string": new}}
        )
        for old, new in changes
    ]
