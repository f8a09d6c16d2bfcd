import aiohttp
import pytest

from spiralwatch.metrics.endpoint import CannotListen, serve_monitoring
from spiralwatch.metrics.recorders import new_registry


def serve(port=0, health=lambda: None, readiness=lambda: None):
    return serve_monitoring(new_registry(), health=health, readiness=readiness, port=port)


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def test_metrics_are_served():
    async with serve() as port:
        status, text = await get(port, "/metrics")
    assert status == 200
    assert "spiralwatch_build_info{version=" in text


async def test_each_probe_follows_its_own_check():
    problems = {"ready": "recovering state"}
    async with serve(health=lambda: problems.get("health"), readiness=lambda: problems.get("ready")) as port:
        assert await get(port, "/healthz") == (200, "ok\n")
        assert await get(port, "/readyz") == (503, "recovering state\n")
        assert "\nspiralwatch_ready 0.0\n" in (await get(port, "/metrics"))[1]
        problems = {"health": "the consumer has stalled"}
        assert await get(port, "/healthz") == (503, "the consumer has stalled\n")
        assert await get(port, "/readyz") == (200, "ok\n")
        assert "\nspiralwatch_ready 1.0\n" in (await get(port, "/metrics"))[1]


async def test_a_taken_port_is_named():
    async with serve() as port:
        with pytest.raises(CannotListen, match=f"127.0.0.1:{port}"):
            await serve(port).__aenter__()
