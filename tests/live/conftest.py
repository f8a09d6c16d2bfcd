from pathlib import Path

import pytest

from tests.live.programs import Sandbox


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.live)


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)
