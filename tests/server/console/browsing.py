"""What an operator does in a browser."""

import json
import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.servers import OPERATOR_TOKEN

MARKUP = "<script>alert(1)</script>"


def sign_in(page, token=OPERATOR_TOKEN):
    page.get_by_label("Operator token").fill(token)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name}"))


def answer_as(page, name):
    """As if the browser had been told the name before."""
    page.context.add_init_script(f"localStorage.setItem('name', {json.dumps(name)})")


def visit(page, server, session_id):
    page.goto(f"{server.url}/console/sessions/{quote(session_id, safe='')}")
    expect(page.locator("#connection")).not_to_be_empty()


def refresh(page):
    """Sooner than the page would by itself."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def fits_the_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 360
