"""Writes the shipped weights. Run it with `make weights RUNS='runs/*.jsonl.gz' LABELS=labels.jsonl`.

The runs are those of docs/accuracy.md. The worked scenarios and cases go in too, as runs to keep.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
WEIGHTS = ROOT / "streams" / "spiralwatch" / "model" / "weights.toml"
_FOLDERS = (ROOT / "tests" / "scenarios", ROOT / "tests" / "cases")
_OPTIONS = (
    "--from-scratch",
    "--never-fit=terminal-bench-claude-code",  # its authors ask that it be kept out of training data
    "--together=super-react,super-swe-agent",  # the same tasks and model
)


def worked_labels() -> Iterator[tuple[Path, dict[str, Any]]]:
    """A label for each file of one session's tool calls that says when an alert is due, or that none is."""
    for folder in _FOLDERS:
        for name, expected in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
            path = folder / f"{name}.jsonl"
            events = [json.loads(line) for line in path.read_bytes().splitlines()]
            calls = [event["type"] == "tool_action" for event in events]
            rules = [
                rule for rule in expected["rules"] if rule["match"]["type"] in ("alert", "spiral_warning")
            ]
            if not any(calls) or any(event["session_id"] != name for event in events):
                continue
            if deadlines := [rule["first"][1] for rule in rules if "first" in rule]:
                yield path, {"session_id": name, "label": "spiral", "due": sum(calls[: min(deadlines)])}
            elif {"match": {"type": "alert"}, "at_most": 0} in rules:
                yield path, {"session_id": name, "label": "healthy"}


def main(arguments: list[str]) -> int:
    paths, labels = zip(*worked_labels(), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        keep = Path(folder, "keep.jsonl")
        keep.write_text("".join(f"{json.dumps(label)}\n" for label in labels), encoding="utf-8")
        command = [
            sys.executable,
            "-m",
            "spiralwatch",
            "fit",
            *_OPTIONS,
            f"--keep={keep}",
            f"--output={WEIGHTS}",
        ]
        return subprocess.run([*command, *arguments, *paths], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
