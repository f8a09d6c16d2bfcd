"""What masking costs a reader, and what its last net catches: `python -m tools.measure_masking FILE...`.

The cost is the share of the runs' excerpts that get a mask. The catch is the share of random keys that are
masked, for each alphabet and length.
"""

import random
import string
import sys
from collections import Counter

from spiralwatch.fingerprint.content import render_args, render_result, unwrap
from spiralwatch.formats import read_events
from spiralwatch.model.events import ToolAction
from spiralwatch.text.secrets import MASK, Masker

ALPHABETS = {
    "base 62": string.ascii_letters + string.digits,
    "base 64": string.ascii_letters + string.digits + "+/",
    "base 32": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
}
TRIALS = 2000

_with_net, _without_net = Masker(None), Masker(None, last_net=False)


def count_changed_excerpts(files: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for call in (event for event in read_events(files) if isinstance(event, ToolAction)):
        args, result = render_args(unwrap(call.args), ()), render_result(unwrap(call.result))
        for content, limit in ((args, 100), (result, 80)):
            text = content[:2000].decode(errors="replace")
            masks = _with_net.excerpt(text, limit).count(MASK)
            counts["excerpts"] += 1
            if masks > text[:limit].count(MASK):
                counts["with a mask"] += 1
                counts["from the last net"] += masks > _without_net.excerpt(text, limit).count(MASK)
    return counts


def share_caught(alphabet: str, length: int) -> float:
    """A key counts as caught when its middle half is gone."""
    keys = ("".join(random.Random(seed).choices(alphabet, k=length)) for seed in range(TRIALS))
    middle = slice(length // 4, -length // 4)
    return sum(key[middle] not in _with_net.text(f"./deploy prod {key} now") for key in keys) / TRIALS


if __name__ == "__main__":
    counts = count_changed_excerpts(sys.argv[1:])
    for kind, count in counts.items():
        print(f"{kind}: {count:,} ({count / counts['excerpts']:.2%})")
    for name, alphabet in ALPHABETS.items():
        print(
            f"{name}:",
            *(f"{length} long {share_caught(alphabet, length):.1%};" for length in (20, 24, 32, 40)),
        )
