"""Headers and signatures, as a receiver sees them."""

import re
from dataclasses import replace

import aiohttp
import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.notify.credentials import Credentials, signing_keys
from spiralwatch.notify.receivers import new_receiver, post
from tests.notify.stuck import critical, notice_of
from tests.notify.test_routes import KEY, PAGE
from tests.support.notifiers import Webhook

OLD_KEY = "whsec_" + "b2xk" * 8


def is_genuine(*arguments):
    """The function in docs/on-call.md."""
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names := {})
    return names["is_genuine"](*arguments)


async def test_the_snippet_takes_a_genuine_request_and_no_other():
    opened = notice_of(critical("caf\N{LATIN SMALL LETTER E WITH ACUTE}"))
    ended = replace(opened, occasion="cleared")
    with Webhook() as hook:
        receiver = new_receiver("slack", hook.url, None, [("X-Key", " a b\r\n")], f"{KEY} {OLD_KEY}")
        async with aiohttp.ClientSession() as http:
            for notices, body in receiver.requests([opened, opened, ended, replace(ended, since=1)], 0):
                await post(http, receiver, notices, body)
    headers, body = hook.requests[0]
    assert (headers["X-Key"], headers["Content-Type"]) == ("a b", "application/json")
    assert [is_genuine(key, headers, body) for key in (KEY, OLD_KEY, KEY[:-1] + "1")] == [True, True, False]
    assert not is_genuine(KEY, headers, body + b" ")
    assert not is_genuine(KEY, {}, body)
    assert not is_genuine(KEY, receiver.credentials.headers_for("msg_1", body, now=1), body)
    first, retry, *ends = (headers["webhook-id"] for headers, _ in hook.requests)
    assert (first == retry, len({first, *ends})) == (True, 3)


def test_the_signature_is_what_the_standard_webhooks_library_gives():
    headers = Credentials({}, signing_keys(KEY)).headers_for("msg_1", b'{"a": 1}', 1_700_000_000.9)
    assert headers["webhook-signature"] == "v1,6J6fbuuhoCiEbiw/X375tnQnR+dX8iha8gj0tQoSPJI="


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (["--header=Bearer SECRET"], {}, "a name, a colon and a value"),
        ([], {"SPIRALWATCH_HEADER": "A: b SECRET\nC: d"}, "cannot hold a line break"),
        ([], {"SPIRALWATCH_SIGNING_SECRET": "SECRET!"}, "whsec_"),
        (["--signing-secret-file=SECRET"], {}, "cannot read the file that --signing-secret-file names"),
        (["--routes=routes.toml"], {}, "give one of"),
        (["--webhook=", "--routes=routes.toml", "--header=A: SECRET"], {}, "move them into the file"),
        (["--webhook=", "--routes=no-such.toml"], {}, "no-such.toml: cannot be read"),
    ],
)
def test_bad_flags_are_refused_before_any_connection(flags, variables, words):
    arguments = ["notify", "--broker=127.0.0.1:1", "--webhook=http://127.0.0.1:1", *flags]
    result = CliRunner().invoke(build_app(), arguments, env=variables)
    assert (result.exit_code, words in result.output, "SECRET" in result.output) == (2, True, False)
