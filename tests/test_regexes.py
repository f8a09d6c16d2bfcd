"""Before 3.11.5, and so in Debian 12, Python keeps what a failed last try of `(?:...)*+` had matched.

`(?>...)*+` means the same, and is right in every version.
"""

import gc
import pkgutil
import re
from importlib import import_module
from re import _constants as ops
from re import _parser

import pytest

import spiralwatch
from spiralwatch.fingerprint import noise

SAFE_BODIES = (ops.ATOMIC_GROUP, ops.LITERAL, ops.NOT_LITERAL, ops.IN, ops.ANY)


def is_unsafe(node):
    if not isinstance(node, tuple | list | _parser.SubPattern):
        return False
    if isinstance(node, tuple) and node and node[0] is ops.POSSESSIVE_REPEAT:
        _, _, body = node[1]
        if len(body) > 1 or body[0][0] not in SAFE_BODIES:
            return True
    return any(map(is_unsafe, node))


@pytest.mark.parametrize(("pattern", "expected"), [("x|(a(?:b+c)*+)", True), ("(?>b+c)*+[ab]++", False)])
def test_the_check(pattern, expected):
    assert is_unsafe(_parser.parse(pattern)) is expected


def test_no_pattern_repeats_a_plain_group_possessively():
    patterns = set(
        map(re.compile, [*noise._KINDS.values(), *noise._PLACES.values()])
    )  # compiled at first use
    for module in pkgutil.walk_packages(spiralwatch.__path__, "spiralwatch."):
        try:
            reached = list(vars(import_module(module.name)).values())
        except ImportError:  # an adapter whose framework is not installed
            continue
        for _ in range(3):  # into tables of patterns, and their rows
            patterns |= {one for one in reached if isinstance(one, re.Pattern)}
            reached = gc.get_referents(*(one for one in reached if isinstance(one, tuple | list | dict)))
    assert len(patterns) > 100
    assert [one.pattern for one in patterns if is_unsafe(_parser.parse(one.pattern, one.flags))] == []
