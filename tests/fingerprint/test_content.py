import pytest

from spiralwatch.fingerprint.action import fingerprint
from spiralwatch.model.events import ToolAction
from spiralwatch.model.policy import ToolHints


def call_digest(args):
    return fingerprint(ToolAction(session_id="s", tool="t", args=args), ToolHints()).call


@pytest.mark.parametrize("depth", [200, 300, 1000, 100_000])
def test_deeply_nested_json_text_is_still_told_apart(depth):
    one, other = ("[" * depth + item + "]" * depth for item in "12")
    assert call_digest(one) != call_digest(other)


def test_json_text_with_many_items_equals_its_structure():
    assert call_digest("[" + ", ".join(['{"b": 1, "a": 2}'] * 500) + "]") == call_digest(
        [{"a": 2, "b": 1}] * 500
    )
