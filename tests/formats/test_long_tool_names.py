"""A confused model writes whole paragraphs where a tool's name belongs."""

import json

import pytest

from spiralwatch import Guard
from spiralwatch.model.codec import decode_event, encode_event, parse_event
from tests.formats.spans.test_exports import TOOL, export, span, translate_export
from tests.formats.transcripts.files import lines, read, save
from tests.hooks.test_calls import read as read_hook


def action(name):
    return {"type": "tool_action", "session_id": "s", "tool": name}


def chat(name):
    return [{"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": name}}]}]


WAYS_IN = {
    "wire": lambda name, path: decode_event(json.dumps(action(name)).encode()),
    "file": lambda name, path: read(save(path, lines(action(name))))[0],
    "transcript": lambda name, path: read(save(path, chat(name)))[0],
    "hook": lambda name, path: read_hook("codex", "PostToolUse", tool_name=name).events[-1],
    "span": lambda name, path: translate_export(export(span(1, TOOL | {"gen_ai.tool.name": name}))).events[0],
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_long_names_stay_apart_and_are_the_same_on_every_way_in(way, tmp_path):
    names = ["x" * 256, "x" * 257, *(f"{'é' * 300}{middle}{'z' * 300}" for middle in "12")]
    tools = [WAYS_IN[way](name, tmp_path / "run").tool for name in names]
    assert tools == [parse_event(action(name)).tool for name in names]
    assert len(set(tools)) == 4
    assert tools[0] == names[0]
    assert max(map(len, tools)) == 256


def test_a_shortened_name_is_not_shortened_again():
    event = parse_event(action("\ud800" + "x" * 300))
    assert decode_event(encode_event(event)) == event


def test_the_guard_sees_a_long_name_repeat():
    guard = Guard(max_action_repeats=2)
    names = [f"{'a' * 300}{middle}{'z' * 300}" for middle in (1, 2, 2)]
    assert [bool(guard.record_action(name, "x", "y")) for name in names] == [False, False, True]
