import json

import pytest

from spiralwatch.text.secrets import Masker

mask = Masker(b"key")

HOLDERS = [
    lambda secret: f"make: *** failed; curl -H 'Authorization: Bearer {secret}' *** x",
    lambda secret: {"env": {"DB_PASSWORD": secret}},
    lambda secret: {"headers": {"Authorization": f"Basic {secret}"}},
    lambda secret: {"headers": {"Cookie": secret}},
    lambda secret: {"credentials": {"a": [secret]}},
    lambda secret: {"command": ["deploy", "--token", secret]},
    lambda secret: [{"name": "API_KEY", "value": secret}],
    lambda secret: {f"https://me:{secret}@host": 1},
    lambda secret: json.dumps({"password": secret}),
    lambda secret: json.loads("[" * 80 + f'{{"token": "{secret}"}}' + "]" * 80),
]


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_secret_is_hidden_and_still_tells_calls_apart(holder):
    assert "hunter" not in json.dumps(mask(holder("hunter22")))
    assert mask(holder("hunter22")) == mask(holder("hunter22")) != mask(holder("hunter33"))
    assert mask(holder("hunter22")) != Masker(b"other")(holder("hunter22"))


def test_all_else_is_kept():
    plain = {"max_tokens": 5, "auth": True, "token": None, "argv": ["ls", "-l", "a"], "out": "make: *** x"}
    assert mask(plain) == plain
    early, late = mask("*** token=abc took 1s"), mask("*** token=abc took 2s")
    assert early.startswith("*** token=***")
    assert early.replace("took 1s", "took 2s") == late
