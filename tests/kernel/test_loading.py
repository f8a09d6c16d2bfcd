import os
import shutil
import subprocess
import sys

import pytest

from spiralwatch import kernel
from tests.kernel.fuzz import SOURCES

_ASK = "from spiralwatch import kernel; print(kernel.describe())"


@pytest.mark.parametrize(
    ("pattern", "spoil", "said"),
    [
        ("*.[ch]", lambda path: path.unlink(), "the native kernel"),
        ("noise.c", lambda path: path.with_name(".#noise.c").symlink_to("an editor"), "the native kernel"),
        ("*.so", lambda path: path.unlink(), "since it was not built for this Python"),
        ("*.so", lambda path: path.write_bytes(b"no library"), "since it cannot be loaded: "),
        ("text.h", lambda path: path.write_text("/* newer */"), "since its sources have changed"),
    ],
)
def test_only_a_sound_kernel_is_used(tmp_path, pattern, spoil, said):
    copy = shutil.copytree(SOURCES, tmp_path / "spiralwatch" / "kernel")
    (copy.parent / "__init__.py").touch()
    for path in list(copy.glob(pattern)):
        spoil(path)
    answer = subprocess.check_output([sys.executable, "-c", _ASK], cwd=tmp_path, text=True)
    assert said in answer
    assert answer.startswith("pure Python") == said.startswith("since")


@pytest.mark.parametrize(("value", "is_native"), [("1", False), ("0", True), ("", True)])
def test_the_switch(value, is_native):
    environment = os.environ | {kernel.SWITCH: value}
    answer = subprocess.check_output([sys.executable, "-c", _ASK], env=environment, text=True)
    assert (answer == "the native kernel\n") == is_native
