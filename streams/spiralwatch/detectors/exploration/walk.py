"""What is remembered of one mode of exploration."""

from collections.abc import Callable, Iterable

from msgspec import Struct, field

from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.detectors.utterances import stated
from spiralwatch.fingerprint.content import digest
from spiralwatch.model.events import Exploration
from spiralwatch.model.planning import ExplorationMode, Reach
from spiralwatch.model.policy import Policy
from spiralwatch.model.thresholds import Profile
from spiralwatch.text.words import MOST_READ, Utterance, words_of

_MOST_DIGESTS = 512
_MOST_ROWS = 24
_MOST_NOTES = 8
_NAMES_A_ROW = 4
_NAME_LENGTH = 32
_NOTE_LENGTH = 120


class Row(Struct, array_like=True, gc=False):
    """One step, as the report's log shows it."""

    step: int
    node: str | None
    depth: int | None
    concepts: int
    new_concepts: int
    new_names: list[str]
    insights: int


class Walk(Struct, array_like=True):
    mode: ExplorationMode
    depth_limit: int
    breadth_limit: int | None
    budgets: int = 1
    passes_done: int = 0
    converged: bool = False
    told_budget_near: bool = False
    tokens: int = 0
    steps: int = 0
    steps_since_opened: int = 0
    deepest: int = 0
    returns_running: int = 0
    visited: list[int] = field(default_factory=list)
    concepts: list[int] = field(default_factory=list)
    claims: dict[int, bool] = field(default_factory=dict)
    log: list[Row] = field(default_factory=list)
    insight_count: int = 0
    insights: list[str] = field(default_factory=list)
    unexplored: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, mode: ExplorationMode, brief: Brief, reach: Reach) -> "Walk":
        depth = min(brief.stated_depth or reach.depth[brief.column], reach.depth[-1])
        return cls(mode, depth, reach.breadth[brief.column] if reach.breadth else None)

    def add(self, event: Exploration, brief: Brief, policy: Policy, profile: Profile) -> "Stride":
        mask = policy.masking.masker()

        def shown(texts: Iterable[str | None], length: int = _NOTE_LENGTH) -> list[str]:
            return [mask.line(text, length) for text in texts if text and policy.excerpts]

        book = policy.phrases
        said = Utterance(event.text or "", book.fillers, book.negations)
        announced = stated(said, book).says(book.insight)
        insight = (event.insight or "").strip() or (event.text if announced else None)
        self.steps += 1
        self.steps_since_opened += 1
        self.tokens = min(self.tokens + (event.tokens or 0), 2**62)
        self.deepest = max(self.deepest, event.depth or 0)
        self.insight_count += bool(insight)
        key_of = _keying(event)
        node_key = key_of(event.node) if event.node else None
        self._visit(node_key)
        named = {key_of(concept): concept for concept in event.concepts or ()}
        known = set(self.concepts)
        new = [key for key in named if key not in known]
        self.concepts = (self.concepts + new)[-_MOST_DIGESTS:]
        node = next(iter(shown([event.node], _NAME_LENGTH)), None)
        names = shown((named[key] for key in new[:_NAMES_A_ROW]), _NAME_LENGTH)
        row = Row(self.steps, node, event.depth, len(named), len(new), names, self.insight_count)
        self.log = [*self.log, row][-_MOST_ROWS:]
        self.insights = _with(self.insights, shown([insight]))
        self.questions = _with(self.questions, shown((event.questions or [])[-_MOST_NOTES:]))
        branches = _with(self.unexplored, shown((event.unexplored or [])[-_MOST_NOTES:]))
        self.unexplored = [branch for branch in branches if not node_key or _key(branch) != node_key]
        disputed = self._note_claims(event.claims or {}, key_of)
        budget = self.budget(brief, profile)
        return Stride(
            self, event, bool(insight), bool(disputed), next(iter(shown(disputed[:1])), None), budget
        )

    def budget(self, brief: Brief, profile: Profile) -> int:
        factor = profile.ultrathink_budget_factor if brief.preset == "ultrathink" else 1
        return profile.exploration_tokens * factor * self.budgets

    def reopen(self) -> None:
        self.converged = False
        self.steps_since_opened = self.returns_running = 0

    def forget_ground(self) -> None:
        self.visited, self.concepts = [], []
        self.reopen()

    def _visit(self, key: int | None) -> None:
        self.returns_running = self.returns_running + 1 if key in self.visited else 0
        if key and not self.returns_running:
            self.visited = [*self.visited, key][-_MOST_DIGESTS:]

    def _note_claims(self, claims: dict[str, bool | None], key_of: Callable[[str], int]) -> list[str]:
        """Returns those that have now been asserted both ways."""
        disputed = []
        for statement, truth in claims.items():
            if truth is not None:
                if self.claims.pop(key := key_of(statement), truth) != truth:
                    disputed.append(statement)
                self.claims[key] = truth
        self.claims = dict(list(self.claims.items())[-_MOST_DIGESTS:])
        return disputed


class Stride(Struct):
    """A walk as seen from its newest step."""

    walk: Walk
    event: Exploration
    has_insight: bool
    has_contradiction: bool
    disputed_claim: str | None
    budget: int


def _keying(event: Exploration) -> Callable[[str], int]:
    """Where there is too much to split into words, names are the same only if they are so to the letter."""
    names = (event.node or "", *(event.concepts or ()), *(event.claims or ()))
    return _key if sum(map(len, names)) <= MOST_READ else lambda text: digest(text.encode())


def _key(text: str) -> int:
    return digest((" ".join(words_of(text)) or text).encode())


def _with(notes: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys(notes + more))[-_MOST_NOTES:]
