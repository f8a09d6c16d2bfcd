"""The one ladder that every published alert climbs.

    alert                               action          level
    warning, the session's first two    constrain       +1
    warning, later                      escalate        +1
    critical                            escalate        +2
    blameless warning                   constrain       +0

The level stops at 5. There, and on a critical at 4, the action is `force_complete`.
While an operator's halt stands, the action is always `halt`. A breach of a pipeline's plan
escalates and adds no level, but verdicts say `halt` until an operator answers it.
"""

from msgspec import Struct, field

from spiralwatch.model.signals import TOP_LEVEL, Action, Severity
from spiralwatch.model.thresholds import Profile

LEVEL_RULES = {
    2: "Work to a hard budget.",
    3: "Work on unfinished items only.",
    4: "Make bug fixes only.",
    5: "Take the work as it stands.",
}


class Ladder(Struct, array_like=True):
    level: int = 0
    warnings: int = 0
    passes_running: int = 0
    halted: bool = False
    constraints: dict[str, str] = field(default_factory=dict)  # the latest of each pattern
    held_for: list[str] = field(default_factory=list)  # patterns that halt the session until it is answered

    def climb(self, severity: Severity, profile: Profile) -> tuple[Action, int]:
        """Returns the action to recommend and the alert's `commitment_delta`."""
        critical = severity == "critical"
        delta = 2 if critical else 1
        self.level = min(TOP_LEVEL, self.level + delta)
        self.warnings += not critical
        if self.level == TOP_LEVEL or (critical and self.level == TOP_LEVEL - 1):
            return "force_complete", delta
        escalate = critical or self.warnings > profile.constrained_warnings
        return "escalate" if escalate else "constrain", delta

    def release(self, *patterns: str) -> None:
        self.held_for = [pattern for pattern in self.held_for if pattern not in patterns]
        for pattern in patterns:
            self.constraints.pop(pattern, None)

    def forgive(self, levels: int) -> None:
        self.level = max(0, self.level - levels)
        if not self.level:
            self.constraints.clear()

    def take_back(self, levels: int, patterns: list[str]) -> None:
        """Undo a false alarm: its levels, its holds, and its place in the count of warnings."""
        self.forgive(levels)
        self.release(*patterns)
        self.warnings = max(0, self.warnings - bool(levels)) if self.level else 0

    def count_pass(self, profile: Profile) -> None:
        self.passes_running += 1
        if self.passes_running >= profile.forgive_after_iterations:
            self.passes_running = 0
            self.forgive(1)

    def standing_constraints(self) -> list[str]:
        rule = LEVEL_RULES.get(self.level)
        return [*self.constraints.values(), *([rule] if rule else [])]
