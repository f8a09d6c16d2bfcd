"""The places outside the scope that a loop has been told of, so that it is told of each once."""

from msgspec import Struct, field

from spiralwatch.detectors.iterations.scope import path_key

_MOST_PLACES = 1024


class Strays(Struct, array_like=True):
    places: list[bytes] = field(default_factory=list)

    def untold(self, paths: list[str]) -> list[str]:
        if len(self.places) >= _MOST_PLACES:  # forgetting some would report them at every iteration
            return []
        told = set(self.places)
        return [path for path in paths if _place(path) not in told]

    def tell(self, paths: list[str]) -> None:
        self.places = list(dict.fromkeys([*self.places, *map(_place, paths)]))[:_MOST_PLACES]


def _place(path: str) -> bytes:
    """A file at the top, or else its folder down to two levels, which tells packages/a from packages/b."""
    folders = path.split("/")[:-1]
    return path_key("/".join(folders[:2]) or path)
