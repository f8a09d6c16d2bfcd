"""A spiralwatch detector for an agent that keeps taking its own edits back."""

import json
from dataclasses import dataclass, field
from zlib import crc32

from pydantic import Field

from spiralwatch import Detector, Finding, Mark, Observation, Thresholds, ToolAction

_ARGUMENTS = (("file_path", "old_string", "new_string"), ("path", "old_str", "new_str"))


class Limits(Thresholds):
    max_undos: int = Field(default=3, ge=1)
    """How many of the remembered edits may undo an earlier one."""
    remembered_edits: int = Field(default=20, ge=2, le=50)  # capped, so that the state always fits
    """How many of the latest edits are remembered."""


@dataclass
class Edit:
    digest: int
    mark: Mark
    undid: Mark | None  # of the edit that this one took back


@dataclass
class Memory:
    edits: list[Edit] = field(default_factory=list)


def _digest(*texts: object) -> int:
    """Keeps content out of the state. Unlike `hash`, it is the same in every process."""
    return crc32(json.dumps(texts).encode())


def check(seen: Observation[ToolAction, Memory], limits: Limits) -> Finding | None:
    args = seen.event.args if isinstance(seen.event.args, dict) else {}
    names = next((names for names in _ARGUMENTS if args.keys() >= set(names)), None)
    if names is None or seen.failed:
        return None
    path, old, new = (args[name] for name in names)
    if old == new:
        return None
    edits, inverse = seen.state.edits, _digest(path, new, old)
    undid = next((edit.mark for edit in reversed(edits) if edit.digest == inverse), None)
    edits.append(Edit(_digest(path, old, new), seen.mark, undid))
    del edits[: -limits.remembered_edits]
    undone = [edit.undid for edit in edits if edit.undid is not None]
    if undid is None or len(undone) < limits.max_undos:
        return None
    return Finding(
        summary=f"{len(undone)} of the last {len(edits)} edits took an earlier edit back.",
        evidence={"path": str(path)[-200:], "count": len(undone)},
        constraint="Work out which version is right before editing again.",
        since=undone[0],
    )


UNDONE_EDIT = Detector(
    pattern="UNDONE_EDIT",
    finds="The agent keeps taking its own edits back. Other work may lie between them.",
    example="`<` becomes `<=`, then `<` again, then `<=` again, with different tests run in between.",
    false_alarms="Debugging lines that are put in and taken out again.",
    watches=(ToolAction,),
    thresholds=Limits,
    state=Memory,
    check=check,
)
