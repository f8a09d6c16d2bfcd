import os
import signal
import uuid

import pytest
from hypothesis.internal.conjecture import providers

from tests.support.kafka import BrokerUnavailable, KafkaBroker
from tests.support.tools import unavailable


def pytest_configure():
    # A run started in the background ignores SIGINT, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The developer's own settings must reach neither the tests nor the commands they start.
    for name in list(os.environ):
        if name.startswith("SPIRALWATCH_") and not name.startswith("SPIRALWATCH_TEST_"):
            del os.environ[name]
    # Hypothesis also draws the constants of whatever a process has imported, which would undo the seeds.
    providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "own_broker"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.broker)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The HOST:PORT of a real broker. Under pytest-xdist, each process that needs one has its own."""
    if address := os.environ.get("SPIRALWATCH_TEST_BROKER"):
        yield address
        return
    with _new_broker(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka.address


@pytest.fixture
def own_broker(tmp_path):
    """A KafkaBroker, not yet started, that the test may reconfigure, kill and restart."""
    kafka = _new_broker(tmp_path / "kafka")
    yield kafka
    kafka.kill()


@pytest.fixture
def namespace():
    """A prefix that keeps one test's topics and group apart from every other's."""
    return f"test-{uuid.uuid4().hex[:12]}"


def _new_broker(folder):
    try:
        return KafkaBroker(folder)
    except BrokerUnavailable as error:
        unavailable(f"needs Apache Kafka, but {error}")
