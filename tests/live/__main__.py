"""Runs the live tests in isolation. The arguments are pytest's."""

import sys

import pytest

from tests.live.isolation import isolate

isolate()
sys.exit(pytest.main(["-m", "live", "--override-ini=testpaths=tests/live", *sys.argv[1:]]))
