"""Whatever becomes of the server, requests go through."""

import asyncio
import logging
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from spiralwatch.gateway import watch as module
from spiralwatch.gateway.watch import Key, Watch
from tests.support.conversations import ChatCompletions
from tests.support.tools import free_port

LOG, TOKEN = logging.getLogger("proxy"), "a-token-for-tests"


@pytest.fixture
async def stage(monkeypatch):
    """A watch, a server that gives `stage.answer()` and keeps the requests, and a clock at `stage.now`."""
    stage = SimpleNamespace(now=0, requests=[])

    async def handle(request):
        stage.requests.append(request)
        return await stage.answer()

    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: stage.now))
    async with RawTestServer(handle) as server:
        stage.url = str(server.make_url(""))
        yield stage


async def ask(watch, times):
    conversation = ChatCompletions()
    conversation.call()
    try:
        return [(await watch.ask(conversation.body(), Key("k"))).refusal for _ in range(times)]
    finally:
        await watch.close()


def answering(status, text, **headers):
    async def answer():
        return web.Response(status=status, text=text, headers=headers)

    return answer


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (answering(503, "no disk\x1b[2J"), "answered 503: no disk"),
        (answering(401, "send a known token"), "answered 401"),
        (answering(307, "", Location="/elsewhere"), "answered 307"),
        (answering(200, "<html>"), "is not spiralwatch's"),
        (answering(200, "x" * 1_000_000), "is not spiralwatch's"),
    ],
)
async def test_a_failing_server_is_named_once_and_then_rested(answer, cause, stage, caplog):
    stage.answer = answer
    assert await ask(Watch(stage.url, TOKEN, LOG, 60), 20) == [None] * 20
    [line] = [record.getMessage() for record in caplog.records if record.name == "proxy"]
    assert (cause in line, line.isprintable(), TOKEN in line) == (True, True, False)
    assert len(stage.requests) == 3
    assert stage.requests[0].headers["User-Agent"].startswith("spiralwatch-gateway/")


async def test_a_silent_server_and_an_absent_one_are_given_up_on(stage, caplog):
    stage.answer = (end := asyncio.Event()).wait
    for url in (stage.url, f"http://127.0.0.1:{free_port()}"):
        assert await ask(Watch(url, TOKEN, LOG, 0.01), 10) == [None] * 10
    end.set()
    assert "gave no answer in 0.01 seconds" in caplog.text
    assert caplog.text.count("requests go through unwatched") == 2


async def test_watching_resumes_when_the_server_is_back(stage, caplog):
    watch, stage.answer = Watch(stage.url, TOKEN, LOG, 60), answering(500, "")
    await ask(watch, 3)
    stage.answer = answering(200, '{"session_id": "s", "refusal": "no"}')
    assert await ask(watch, 1) == [None]
    stage.now += 5
    assert await ask(watch, 2) == ["no", "no"]
    assert caplog.text.count("watched again") == 1


async def test_one_callers_bad_requests_do_not_rest_the_server(stage, caplog):
    stage.answer = answering(400, "bad labels")
    await ask(Watch(stage.url, TOKEN, LOG, 60), 10)
    assert (len(stage.requests), caplog.text.count("bad labels")) == (10, 1)


@pytest.mark.parametrize(
    ("url", "token", "timeout"),
    [
        ("localhost:8700", "", 1),
        ("http://me:secret@host", "", 1),
        ("http://host", "secret\nx", 1),
        ("http://host", "", 0),
    ],
)
def test_bad_settings_are_refused_without_being_shown(url, token, timeout):
    with pytest.raises(ValueError, match="spiralwatch") as caught:
        Watch(url, token, LOG, timeout)
    assert "secret" not in str(caught.value)
