import logging
import uuid

import pytest

from spiralwatch.gateway.watch import Key, Watch
from tests.support.servers import AGENT_TOKEN, Server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (policy := folder / "policy.toml").write_text('mode = "enforce"\n[agents.watched]\nmode = "observe"\n')
    with Server(folder, f"--policy={policy}", tokens=True) as server:
        yield server


class Gateway:
    """Stands for a proxy whose every request reaches a new process. Each test has a key of its own."""

    def __init__(self, url):
        self._url, self.key = url, Key(uuid.uuid4().hex, "ci", "build")

    async def ask(self, conversation, /, headers=None, key=None, **fields):
        body = conversation if isinstance(conversation, dict) else conversation.body()
        request = body | fields | {"proxy_server_request": {"headers": headers or {}}}
        return await self._once(Watch.ask, request, key or self.key, body.get("previous_response_id"))

    async def tell(self, reply, session_id, is_stored=False):
        await self._once(Watch.tell, reply, self.key.owner, session_id, is_stored=is_stored)

    async def loop(self, conversation, calls, headers=None):
        """The ruling after each of that many failing calls."""
        return [conversation.call() or await self.ask(conversation, headers) for _ in range(calls)]

    async def _once(self, method, *arguments, **options):
        watch = Watch(self._url, AGENT_TOKEN, logging.getLogger("proxy"), patience=60)
        try:
            return await method(watch, *arguments, **options)
        finally:
            await watch.close()


@pytest.fixture
def gateway(server):
    return Gateway(server.url)
