"""A pipeline of staged work, as data: its stages, and how closely a person watches each."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from spiralwatch.model.phrases import PhraseList, phrases
from spiralwatch.model.thresholds import AtLeastZero, Positive, Section

Tier = Literal["simple", "medium", "complex", "high_stakes"]
TIERS: tuple[Tier, ...] = get_args(Tier)
Stakes = Literal["low", "medium", "high"]
StageName = Annotated[str, Field(min_length=1, max_length=64, coerce_numbers_to_str=True)]
Stages = Annotated[tuple[StageName, ...], Field(max_length=64)]
Number = Annotated[float, Field(allow_inf_nan=False)]


class Condition(Section):
    """A test of one of the `measures` that a stage reports. Every bound that is given must hold."""

    measure: str
    stage: StageName | None = None
    """The stage that reports it. Left out, any stage."""
    at_least: Number | None = None
    at_most: Number | None = None
    over: Number | None = None
    equals: bool | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.wanted:
            raise ValueError("give one of at_least, at_most, over and equals")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most")
        return self

    @property
    def wanted(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most), ("over", self.over))
        words = [f"{name} {bound:g}" for name, bound in bounds if bound is not None]
        return " and ".join(words + ([] if self.equals is None else [str(self.equals).lower()]))

    def holds(self, stage: str, measures: Mapping[str, float | bool | None]) -> bool:
        value = measures.get(self.measure)
        return (
            value is not None
            and self.stage in (None, stage)
            and (self.at_least is None or value >= self.at_least)
            and (self.at_most is None or value <= self.at_most)
            and (self.over is None or value > self.over)
            and (self.equals is None or bool(value) == self.equals)
        )


class Floor(Condition):
    """Must hold when its stage completes, under every plan."""

    stage: StageName


class Trigger(Condition):
    """A surprise, which leads to the offer of one more checkpoint."""

    offer: StageName | None = None
    """Left out, the next stage that has none."""


class Check(Condition):
    """When it holds, this advice is given."""

    reason: str
    options: tuple[str, ...] = ()


class Gate(Section):
    """A check that needs no person."""

    stage: StageName
    tiers: tuple[Tier, ...] = TIERS
    when: Condition | None = None
    """Also required, in any tier, once this holds."""


class ScopeEntry(Section):
    """How one entry of a session's `scope` scores 0, 1 or 2."""

    steps: tuple[Number, Number] | None = None
    """A number scores 1 from the first of these, and 2 from the second."""
    words: tuple[str, str, str] | None = None
    """The words that score 0, 1 and 2."""
    top_if: str | None = None
    """Another entry of `scope` which, when true, makes this one score 2."""

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if (self.steps is None) == (self.words is None) or (self.steps and self.steps[0] > self.steps[1]):
            raise ValueError("give either two rising steps or three words")
        return self


class TierRow(Section):
    from_scope: AtLeastZero
    """The row applies from this sum of scope scores on."""
    low: Tier
    medium: Tier
    high: Tier


class Flag(Section):
    add: Stages = ()
    full_auto: bool = False
    """Leaves only the required checkpoints."""


class Keywords(Section):
    """Phrases in the `task`. The first three set the stakes; the others move the plan and not the tier."""

    low: PhraseList = phrases(
        "quick survey, whats known about, what is known about, explore, overview, asap, by tomorrow,"
        "by end of day, in # minutes, in # hour, in # hours, within # minutes, within # hour, within # hours,"
        "short on time, in a hurry, have # minutes, have # hour, have # hours, by tonight, by monday,"
        "by tuesday, by wednesday, by thursday, by friday"
    )
    medium: PhraseList = phrases(
        "inform * decision, compare approaches, compare * approaches, assess * feasibility, evaluate"
    )
    high: PhraseList = phrases(
        "grant, comprehensive * review, publication, proposal, $ #, # $, # dollars, # euros, # usd, # eur,"
        "for * journal, for * stakeholders, to * stakeholders,"
        "for * client, for * clients, for * investors, for * board, for * regulator, external, deliverable"
    )
    lighter: PhraseList = phrases("quick, fast")
    heavier: PhraseList = phrases("thorough, detailed")
    heaviest: PhraseList = ("comprehensive",)


class Pipeline(Section):
    stages: Annotated[Stages, Field(min_length=1)]
    """In order."""
    purposes: dict[str, str] = Field(default={})
    """What is judged at a stage's checkpoint or gate."""
    plans: dict[Tier, Stages]
    """The checkpoints of each of the four tiers."""
    required: Stages = ()
    """Checkpoints that cannot be removed. Once a later stage has started, no other can be either."""
    never: Stages = ()
    """Stages that cannot be checkpoints."""
    scope: dict[str, ScopeEntry] = Field(default={})
    keywords: Keywords = Keywords()
    tiers: tuple[TierRow, ...] = (
        TierRow(from_scope=0, low="simple", medium="medium", high="high_stakes"),
        TierRow(from_scope=2, low="medium", medium="medium", high="high_stakes"),
        TierRow(from_scope=4, low="complex", medium="complex", high="high_stakes"),
    )
    flags: dict[str, Flag] = Field(default={"--full-auto": Flag(full_auto=True)})
    gates: tuple[Gate, ...] = ()
    floors: tuple[Floor, ...] = ()
    checks: tuple[Check, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    overrun_factor: Positive = 1.5
    """A stage that takes over this many times its estimate is a trigger too."""
    early_factor: Positive = 0.5
    """A stage that takes under this share of its estimate is ahead of it."""
    max_offers: AtLeastZero = 2
    no_offers_from: StageName | None = None
    """No checkpoint is offered once this stage has started."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if problem := next(self._problems(), None):
            raise ValueError(problem)
        return self

    def position(self, stage: str | None) -> int:
        """-1 for no stage, or for one that a change of policy has taken away."""
        return self.stages.index(stage) if stage in self.stages else -1

    def _problems(self) -> Iterator[str]:
        if len({stage.casefold() for stage in self.stages}) < len(self.stages):
            yield "stages: a stage is listed twice"
        for key, stage in self._stages_named():
            if stage is not None and stage not in self.stages:
                yield f"{key}: {stage!r} is not one of the stages {', '.join(self.stages)}"
        for tier in TIERS:
            if tier not in self.plans:
                yield f"plans.{tier}: missing"
            elif lacking := [stage for stage in self.required if stage not in self.plans[tier]]:
                yield f"plans.{tier}: lacks the required checkpoint {lacking[0]!r}"
        for key, stage in self._checkpoints_named():
            if stage in self.never:
                yield f"{key}: {stage!r} can never be a checkpoint"
        starts = [row.from_scope for row in self.tiers]
        if starts[:1] != [0] or starts != sorted(set(starts)):
            yield "tiers: from_scope must start at 0 and rise"

    def _checkpoints_named(self) -> Iterator[tuple[str, str | None]]:
        yield from ((f"plans.{tier}", stage) for tier, plan in self.plans.items() for stage in plan)
        yield from ((f"flags.{name}.add", stage) for name, flag in self.flags.items() for stage in flag.add)
        yield from ((f"triggers.{index}.offer", one.offer) for index, one in enumerate(self.triggers))

    def _stages_named(self) -> Iterator[tuple[str, str | None]]:
        yield from self._checkpoints_named()
        yield "no_offers_from", self.no_offers_from
        for key in ("purposes", "required", "never"):
            yield from ((key, stage) for stage in getattr(self, key))
        for key in ("gates", "floors", "checks", "triggers"):
            yield from ((f"{key}.{index}.stage", one.stage) for index, one in enumerate(getattr(self, key)))
        for index, gate in enumerate(self.gates):
            yield f"gates.{index}.when.stage", gate.when.stage if gate.when else None
