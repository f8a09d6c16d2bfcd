import uuid

import pytest

from tests.support.servers import Server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Embedded and with tokens. Tests share it, each in sessions of its own."""
    folder = tmp_path_factory.mktemp("serve")
    policy = folder / "policy.toml"
    policy.write_text('[agents.watched]\nmode = "observe"\n[agents.bound]\nmode = "enforce"\n')
    with Server(folder, f"--policy={policy}", tokens=True) as server:
        yield server


@pytest.fixture
def name():
    return uuid.uuid4().hex
