import re
from pathlib import Path

from spiralwatch.core.handlers import actions
from tests.support.run import Run, patterns

PAGE = Path(__file__).parents[2] / "docs" / "adding-a-detector.md"


def test_the_example_fires_once_it_is_listed(monkeypatch):
    example = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], example)
    monkeypatch.setattr(actions, "ON_ACTION", (example["LOSING_STREAK"],))
    run = Run()
    verdicts = [run.bash(name, f"{name} broke", False) for name in "abcde"]
    assert list(map(patterns, verdicts)) == [[]] * 4 + [["LOSING_STREAK"]]
