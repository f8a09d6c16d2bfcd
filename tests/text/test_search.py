import re
from itertools import product

import pytest

from spiralwatch.text.search import screened_searcher


@pytest.mark.parametrize(
    "pattern",
    [r"(?<![a(])b(?!\))", r"a(?! (?!b)(?:a )?[)a])", r"\ba\(?b{0,2}?\)\b|(?<!\b )\(", r"[(?!a)]b(?=a|$)"],
)
def test_a_screen_hides_no_match(pattern):
    texts = ["".join(letters) for length in range(6) for letters in product("ab ()", repeat=length)]
    found = list(filter(screened_searcher(pattern), texts))
    assert found == [text for text in texts if re.search(pattern, text)]
    assert 0 < len(found) < len(texts)
