import pytest

from spiralwatch import kernel
from tests.support.tools import unavailable


@pytest.fixture(autouse=True)
def _needs_the_kernel():
    if kernel.why_unused:
        unavailable(f"needs the native kernel, but {kernel.why_unused}")
