import subprocess
import sys
from pathlib import Path


def test_it_needs_only_the_standard_library_and_says_what_to_paste():
    code = "from tests.support.kafka import greeting; print(greeting('127.0.0.1:9'))"
    said = subprocess.check_output(
        [sys.executable, "-S", "-c", code], cwd=Path(__file__).parents[1], text=True
    )
    assert ". .venv/bin/activate; export SPIRALWATCH_BROKER=127.0.0.1:9\n" in said
