"""The pipelines that every policy has, written as a policy file would give them."""

from typing import Any

_LITERATURE_REVIEW = {
    "stages": ["0", "1", "2", "3", "4", "5", "6", "6c", "7", "7.5", "8"],
    "purposes": {
        "1": "the scope",
        "2": "the sources",
        "3": "the outline",
        "5": "the drafts",
        "6c": "each section's argument",
        "7": "the synthesis",
        "7.5": "the coherence of the whole",
    },
    "plans": {
        "simple": ["1"],
        "medium": ["1", "3"],
        "complex": ["1", "3", "7"],
        "high_stakes": ["1", "2", "3", "7"],
    },
    "required": ["1"],
    "never": ["0"],
    "scope": {
        "items": {"steps": [10, 31]},
        "themes": {"steps": [2, 4], "top_if": "cross_domain"},
        "maturity": {"words": ["established", "emerging", "contradictory"]},
    },
    "flags": {
        "--review-outline": {"add": ["3"]},
        "--review-drafts": {"add": ["5"]},
        "--full-auto": {"full_auto": True},
    },
    "gates": [
        {"stage": "6c"},
        {
            "stage": "7.5",
            "tiers": ["high_stakes"],
            "when": {"stage": "7", "measure": "added_share", "at_least": 0.2},
        },
    ],
    "floors": [
        {"stage": "2", "measure": "reviews", "at_least": 4},
        {"stage": "2", "measure": "convergence", "at_least": 1},
        {"stage": "3", "measure": "sections", "at_least": 2},
        {"stage": "3", "measure": "largest_section_share", "at_most": 0.5},
        {"stage": "5", "measure": "min_papers_per_section", "at_least": 10},
        {"stage": "5", "measure": "recency_survey", "equals": True},
    ],
    "checks": [
        {
            "stage": "7.5",
            "measure": "coherent",
            "equals": False,
            "reason": "weak_thesis",
            "options": ["proceed", "return_to_outline", "abort"],
        }
    ],
    "triggers": [
        {"measure": "disagreement_share", "over": 0.5},
        {"measure": "sections", "over": 5},
        {"stage": "6c", "measure": "uncertain_share", "over": 0.4, "offer": "7"},
    ],
    "no_offers_from": "7",
}

_CODE_CHANGE = {
    "stages": ["explore", "plan", "implement", "test", "audit", "review", "release"],
    "purposes": {
        "plan": "the plan",
        "implement": "the change",
        "test": "the test results",
        "audit": "the change's security",
        "review": "the final diff",
    },
    "plans": {
        "simple": ["plan"],
        "medium": ["plan", "review"],
        "complex": ["plan", "implement", "review"],
        "high_stakes": ["plan", "implement", "test", "review"],
    },
    "required": ["plan"],
    "never": ["explore"],
    "scope": {
        "files": {"steps": [4, 16]},
        "components": {"steps": [2, 4], "top_if": "public_api"},
        "coverage": {"words": ["tested", "partial", "untested"]},
    },
    "keywords": {
        "low": ["typo", "docs", "documentation", "comment", "rename", "prototype", "formatting"],
        "medium": ["bug", "feature", "refactor", "upgrade"],
        "high": ["production", "migration", "security", "authentication", "payment", "payments", "billing"],
    },
    "flags": {"--review-diff": {"add": ["review"]}, "--full-auto": {"full_auto": True}},
    "gates": [
        {"stage": "test"},
        {
            "stage": "audit",
            "tiers": ["high_stakes"],
            "when": {"stage": "implement", "measure": "new_dependencies", "at_least": 1},
        },
    ],
    "floors": [
        {"stage": "test", "measure": "tests_run", "at_least": 1},
        {"stage": "test", "measure": "tests_failed", "at_most": 0},
    ],
    "checks": [
        {
            "stage": "audit",
            "measure": "findings",
            "at_least": 1,
            "reason": "audit_findings",
            "options": ["proceed", "return_to_implement", "abort"],
        }
    ],
    "triggers": [{"measure": "files_changed", "over": 20}, {"measure": "tests_removed", "over": 0}],
    "no_offers_from": "review",
}

SHIPPED_PIPELINES: dict[str, dict[str, Any]] = {
    "literature_review": _LITERATURE_REVIEW,
    "code_change": _CODE_CHANGE,
}
