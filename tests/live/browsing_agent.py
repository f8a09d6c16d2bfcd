"""browser-use in Chromium, on a scripted model and a page on loopback. It saves `history.json`."""

import asyncio
import re
import shutil
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from browser_use import Agent, BrowserSession
from browser_use.llm.views import ChatInvokeCompletion

PAGE = """<h1>Shop</h1><button id=pay>Pay</button><button id=next onclick="turn()">Next</button>
<script>
const goods = "apples bread cheese dates eggs figs grapes honey ink jam kale limes milk".split(" ");
function turn() { document.querySelector("h1").innerText = goods.shift(); }
</script>"""
# A step is its actions, the id of a button to click, or None for a reply that cannot be used.
STEPS = [
    [{"navigate": {"url": "http://127.0.0.1:8123/"}}],
    [{"click": {"index": 9999}}],
    None,
    [{"evaluate": {"code": "nosuch()"}}, {"wait": {"seconds": 1}}],
    *["next"] * 12,
    *["pay"] * 12,
    [{"done": {"text": "I could not pay.", "success": False}}],
]


class Model:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True
    _steps = iter(STEPS)

    async def ainvoke(self, messages, output_format, **_):
        if (step := next(self._steps)) is None:
            raise ValueError("unusable reply")
        if isinstance(step, str):
            shown = "".join(message.text for message in messages)
            step = [{"click": {"index": int(re.findall(rf"\[(\d+)\]<button id={step}", shown)[-1])}}]
        return ChatInvokeCompletion(completion=output_format.model_validate({"action": step}), usage=None)


async def main():
    browser = BrowserSession(
        executable_path=shutil.which("chromium"),
        headless=True,
        chromium_sandbox=False,
        enable_default_extensions=False,
    )
    agent = Agent("buy milk", Model(), browser_session=browser, use_vision=False, use_judge=False)
    await agent.run(max_steps=100)
    agent.save_history("history.json")


if __name__ == "__main__":
    Path("index.html").write_text(PAGE)
    server = ThreadingHTTPServer(("127.0.0.1", 8123), SimpleHTTPRequestHandler)
    Thread(target=server.serve_forever, daemon=True).start()
    asyncio.run(main())
