import pytest

from tests.supervisor.running import Run


@pytest.fixture
def start(tmp_path):
    """Starts `spiralwatch run` with these arguments, and with keywords as its variables."""
    runs = []

    def start(*arguments, **variables):
        runs.append(Run(tmp_path / str(len(runs)), arguments, **variables))
        return runs[-1]

    yield start
    for run in runs:
        run.close()
