"""The phases of planning, and the reach of each mode of exploration."""

from typing import Annotated, Literal

from pydantic import Field

from spiralwatch.model.phrases import phrases
from spiralwatch.model.thresholds import Section

ExplorationMode = Literal["association", "prospection", "wandering", "integration"]
Preset = Literal["shallow", "standard", "deep", "ultrathink"]

Facts = Annotated[tuple[Annotated[str, Field(max_length=64)], ...], Field(max_length=16)]
Limit = Annotated[int, Field(ge=1, le=1000)]


class Phase(Section):
    name: Annotated[str, Field(max_length=64)]
    exit_test: Facts
    """The phase is complete when all of these are true."""
    blockers: Facts = ()
    """The phase should not be left while any of these is true."""


class Reach(Section):
    """Limits for the presets shallow, standard and deep. Deep's are also the ceilings."""

    depth: tuple[Limit, Limit, Limit]
    breadth: tuple[Limit, Limit, Limit] | None = None


class ExplorationReach(Section):
    association: Reach = Reach(depth=(1, 2, 4), breadth=(2, 3, 5))
    prospection: Reach = Reach(depth=(2, 3, 5), breadth=(2, 3, 5))
    wandering: Reach = Reach(depth=(3, 5, 10), breadth=(2, 2, 4))
    integration: Reach = Reach(depth=(2, 3, 7))


PHASES = tuple(
    Phase(name=name, exit_test=phrases(exit_test), blockers=phrases(blockers))
    for name, exit_test, blockers in (
        (
            "brainstorm",
            "key_questions_answered, user_confirmed, no_new_information",
            "requirements_unclear, criteria_unmeasurable, scope_fuzzy",
        ),
        (
            "research",
            "findings_sufficient, search_exhausted, user_satisfied",
            "areas_unexplored, conflicts_open, more_requested",
        ),
        (
            "approaches",
            "options_presented, option_selected, tradeoffs_stated",
            "all_rejected, tradeoff_missing, options_too_similar",
        ),
        (
            "draft",
            "sections_complete, sections_approved, checklist_met",
            "sections_missing, task_markers_missing, concerns_open",
        ),
        (
            "review",
            "feedback_addressed, no_blockers, plan_approved",
            "critical_unfixed, feedback_unseen, verification_incomplete",
        ),
    )
)
