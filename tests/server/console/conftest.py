from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import Server
from tests.support.tools import require_tool
from tests.support.workers import Deployment

# Emulating a GPU, and preparing pages of the browser's own for each window, would double the tests' CPU time.
_FLAGS = [
    "--disable-quic",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=SpareRendererForSitePerProcess,PreloadTopChromeWebUI,RenderDocument,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        assert not errors


@pytest.fixture
def deployment(broker, namespace, tmp_path):
    # Playwright keeps an event loop running in this thread, and a Deployment needs its own.
    with ThreadPoolExecutor(1) as aside, ExitStack() as stack:
        yield aside.submit(
            stack.enter_context, Deployment(broker, namespace, tmp_path, partitions=1)
        ).result()


@pytest.fixture(scope="module")
def open_server(tmp_path_factory):
    """It has no tokens."""
    with Server(tmp_path_factory.mktemp("open")) as server:
        yield server
