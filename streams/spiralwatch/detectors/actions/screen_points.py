"""The last few points that calls were aimed at, kept so that neighbours can be found but none read back."""

from itertools import product
from zlib import crc32

from msgspec import Struct, field

from spiralwatch.fingerprint.sketch import CallSketch, marks

_CELL_PIXELS = 16
_LEAST_COORDINATE = 32  # a smaller number is a button or a count
_MOST_POINTS = 8
_NEIGHBOURS = list(product((0, -1, 1), repeat=2))


class Point(Struct, array_like=True, frozen=True, gc=False):
    cell: str  # the mark of a square of the screen, and of the call's words
    x: int  # within that square
    y: int

    def moved_from(self, other: "Point") -> tuple[int, int]:
        return (self.x - other.x) % _CELL_PIXELS, (self.y - other.y) % _CELL_PIXELS


class Points(Struct, array_like=True):
    recent: list[Point] = field(default_factory=list)

    def add(self, call: CallSketch) -> int:
        """Returns how many recent calls with the same words were aimed a few pixels from this one."""
        numbers = [number for number in map(int, call.numbers) if number >= _LEAST_COORDINATE]
        if len(numbers) != 2:
            return 0
        (column, x), (row, y) = (divmod(number, _CELL_PIXELS) for number in numbers)
        words = crc32(call.words.encode())
        cells = marks(crc32(b"%d %d" % (column + right, row + down), words) for right, down in _NEIGHBOURS)
        near = [point for point in self.recent if point.cell in cells]
        self.recent = [*self.recent[1 - _MOST_POINTS :], Point(cells[0], x, y)]
        if not near:
            return 0
        right, down = move = self.recent[-1].moved_from(near[-1])
        # One number that moves alone, or two that move together or by a fixed step, are going through a list.
        is_steady = len(near) > 1 and move == near[-1].moved_from(near[-2])
        return len(near) if right and down and right != down and not is_steady else 0
