import json
import shutil

import pytest

from tests.deploy.files import DEPLOY, ROOT, run


@pytest.fixture
def services(tmp_path):
    """The services as Compose itself resolves them, in a copy that has new tokens and no one's secrets."""
    folder = tmp_path / "compose"
    shutil.copytree(DEPLOY, folder / "deploy", ignore=shutil.ignore_patterns("secrets"))
    (folder / "deploy" / "secrets" / "alertmanager").mkdir(parents=True)
    run("sh", folder / "deploy" / "new-tokens")
    file = shutil.copy(ROOT / "docker-compose.yml", folder)
    return json.loads(run("docker-compose", "-f", file, "--profile=demo", "config", "--format=json"))[
        "services"
    ]
