"""Finds a line that a harness adds to every result, with a number in it that only ever moves one way.

"Step 7 of 50" or "9,200 tokens left" would make each result new. In one call's results it could be progress,
so it is taken for a counter only once it has run through the results of several different calls.
"""

import string
from zlib import crc32

from msgspec import Struct, field

from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.content import digest
from spiralwatch.fingerprint.failure import mentions_failure
from spiralwatch.fingerprint.sketch import numbers_in

_REACH = 200
_MOST_LINES = 12
_PATIENCE = 10  # a harness that counts does so from the start, so the search soon ends
_CALLS = 3  # after the first
_NUMERALS = (string.digits + ",.").encode()
_MODULUS = 2**20


class Counter(Struct, array_like=True, gc=False):
    total: int
    rises: bool = True
    calls: int = 0


class Counters(Struct, array_like=True):
    by_wording: dict[int, Counter] = field(default_factory=dict)  # of the last result's first and last lines
    start: int = 0  # the digest of how it began, without numbers
    call: int = 0
    patience: int = _PATIENCE

    def take_out(self, action: Fingerprint) -> str | None:
        """The result without its counters, if it has any."""
        if self.patience <= 0:
            return None
        self.patience -= 1
        result, found = action.clean_result, []
        start = crc32(result[:_REACH].translate(None, _NUMERALS))
        is_other = action.call != self.call and start != self.start
        earlier, self.by_wording, self.call, self.start = self.by_wording, {}, action.call, start
        for line in _edge_lines(result):
            wording = line.translate(None, _NUMERALS)
            if len(wording) == len(line) or not wording.strip():
                continue
            # Shifted by a digest that is not kept, the sum still tells up from down but cannot be read back.
            total = sum(map(int, numbers_in(line.replace(b",", b""))), digest(wording)) % _MODULUS
            key = crc32(wording)
            counter = self.by_wording[key] = Counter(total)
            if (last := earlier.get(key)) and last.total != total:
                counter.rises = (total - last.total) % _MODULUS < _MODULUS // 2
                counter.calls = is_other + (last.calls if counter.rises == last.rises else 0)
                if counter.calls >= _CALLS and not mentions_failure(line):  # fewer failures are progress
                    found.append(line)
        if not found:
            return None
        self.patience = _PATIENCE
        return b"\n".join(line for line in result.split(b"\n") if line not in found).decode(errors="replace")


def _edge_lines(result: bytes) -> list[bytes]:
    """All the lines of a short result, and the first and the last two of any other."""
    if len(result) <= _REACH:
        return result.split(b"\n")[:_MOST_LINES] if b"\n" in result else []
    first, last = result[:_REACH].split(b"\n", 1)[:-1], result[-_REACH:].rsplit(b"\n", 2)[1:]
    return first + last
