"""What has happened to each file from one iteration to the next."""

from collections.abc import Mapping
from itertools import islice

from msgspec import Struct, field

from spiralwatch.detectors.iterations.scope import path_key
from spiralwatch.fingerprint.content import digest

_MOST_FILES = 1024
_MOST_CONTENTS = 16


class FileRecord(Struct, array_like=True):
    modified_running: int = 0
    new_content_running: int = 0
    contents: list[int] = field(default_factory=list)

    @property
    def reverts(self) -> int:
        return len(self.contents) - len(set(self.contents))

    def take_content(self, content: int) -> bool:
        """Returns whether the file changed back to an earlier content."""
        seen = content in self.contents
        changed = self.contents[-1:] != [content]
        self.new_content_running = 0 if seen else self.new_content_running + 1
        if changed:
            self.contents = [*self.contents, content][-_MOST_CONTENTS:]
        return seen and changed


class FileLedger(Struct, array_like=True):
    records: dict[bytes, FileRecord] = field(default_factory=dict)

    def update(self, modified: list[str], hashes: Mapping[str, str]) -> list[str]:
        """Record one iteration. Returns the files that changed back to an earlier content."""
        touched: dict[bytes, FileRecord] = {}
        reverted = []
        is_modified = set(modified)
        for path in dict.fromkeys([*modified, *sorted(hashes)]):
            key = path_key(path)
            record = touched[key] = self.records.pop(key, FileRecord())
            record.modified_running = record.modified_running + 1 if path in is_modified else 0
            if path not in hashes:
                record.new_content_running = 0
            elif record.take_content(digest(hashes[path].encode()) & 0xFFFF):
                reverted.append(path)
        # A file left alone ends its run, but may still change back later.
        resting = {key: FileRecord(0, 0, old.contents) for key, old in self.records.items() if old.contents}
        self.records = dict(islice((touched | resting).items(), _MOST_FILES))
        return reverted

    def get(self, path: str) -> FileRecord:
        return self.records.get(path_key(path)) or FileRecord()
