"""The examples in the docs are run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from spiralwatch.formats.policy_file import load_policy
from spiralwatch.model.policy import Policy

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def found(pattern):
    return [
        pytest.param(*match.groups(), id=f"{name}:{page.count(chr(10), 0, match.start()) + 1}")
        for name, page in sorted(PAGES.items())
        for match in re.finditer(pattern, page, re.DOTALL)
    ]


@pytest.mark.parametrize(("script", "promised"), found(r"```sh\n([^`]*)```\n\nThat gives ([^.]*)\."))
def test_a_replay_gives_what_the_page_says(script, promised):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, check=True
    )
    names = re.findall(r"`(\w+)`", promised)
    assert re.search(".*".join(f'"{name}"' for name in names), done.stdout.decode(), re.DOTALL)


@pytest.mark.parametrize("text", found(r"```toml\n(.*?)```"))
def test_every_policy_loads_and_changes_something(text, tmp_path):
    (path := tmp_path / "policy.toml").write_text(text, encoding="utf-8")
    assert load_policy(path).digest != Policy().digest
