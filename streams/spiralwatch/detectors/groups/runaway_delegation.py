from spiralwatch.detectors.actions.budget import Use
from spiralwatch.detectors.base import Finding
from spiralwatch.detectors.groups.group import GroupDetector, GroupFinding, Latest
from spiralwatch.detectors.meter import MICRO, Meter
from spiralwatch.fingerprint.gist import Gist, overlap
from spiralwatch.model.thresholds import Profile

_MOST_LEVELS, _LEVELS_COMPARED = 50, 8
_ALIKE, _MOST, _KEPT_SHARE = 0.5, 0.6, 0.2
_SAME_FORM = 0.45


def _check(latest: Latest, profile: Profile) -> Finding | None:
    if not latest.group.is_tree:
        return None
    return _same_brief(latest, profile) or _over_a_limit(latest, profile)


def _same_brief(latest: Latest, profile: Profile) -> Finding | None:
    if not latest.fact.brief:
        return None
    line = latest.group.lineage(latest.fact.session_id, _MOST_LEVELS)
    briefs = {name: member.brief for name, member in line.items() if member.brief}
    names, gists = list(briefs), list(briefs.values())
    above = [gists[max(0, level - _LEVELS_COMPARED) : level] for level in range(len(gists))]
    repeats = [level for level, gist in enumerate(gists) if _repeats(gist, above[level])]
    if len(repeats) < profile.max_handoffs or repeats[-1] != len(gists) - 1:
        return None
    if all(_fills_in_a_form(gists[level], above[level]) for level in repeats[-profile.max_handoffs :]):
        return None
    return GroupFinding(
        f"Much the same brief was handed down {len(repeats)} times, to a depth of {latest.member.depth}.",
        {"kind": "same_brief", "handoffs": len(repeats), "depth": latest.member.depth},
        "Do the work, and do not delegate it again.",
        members=names[repeats[0] :],
        wasted=sum((line[names[level]].spent for level in repeats), Meter()),
    )


def _repeats(brief: Gist, above: list[Gist]) -> bool:
    """A new number is another part of the work, as when each level takes the next pages."""
    if set(brief.numbers).difference(*(one.numbers for one in above)):
        return False
    if any(overlap(brief.words, one.words) >= _ALIKE for one in above):
        return True
    # In other words, a brief still names what most of those above it named.
    kept = [word for word in brief.words if sum(word in one.words for one in above) > _MOST * len(above)]
    return len(kept) >= max(2, _KEPT_SHARE * len(brief.words))


def _fills_in_a_form(brief: Gist, above: list[Gist]) -> bool:
    """New words in the parent's own sentences. At every level, that is work being narrowed down."""
    is_new = set(brief.words).difference(*(one.words for one in above))
    return bool(is_new) and overlap(brief.pairs, above[-1].pairs) >= _SAME_FORM


def _over_a_limit(latest: Latest, profile: Profile) -> Finding | None:
    group, fact = latest.group, latest.fact
    spent = group.spent - group.granted
    has_spent = bool(fact.spent.tokens or fact.spent.micro_usd)
    measures = (
        ("levels", fact.start, latest.member.depth - group.granted_depth, profile.max_tree_depth),
        ("sessions", fact.start, group.sessions - group.granted_sessions, profile.max_tree_sessions),
        ("tokens", has_spent, spent.tokens, profile.max_tree_tokens),
        ("cost_usd", has_spent, spent.micro_usd / MICRO, profile.max_tree_cost_usd),
    )
    over = [Use(name, used, limit) for name, grew, used, limit in measures if grew and limit and used > limit]
    if not over:
        return None
    is_only_deep = [use.measure for use in over] == ["levels"]
    line = list(group.lineage(fact.session_id, _MOST_LEVELS))
    return GroupFinding(
        f"A tree of sessions has used {' and '.join(map(str, over))}.",
        {"kind": "limit", **over[0]._asdict()},
        "Start no more sub-agents, and wrap up.",
        members=line[-int(over[0].used - over[0].limit) :] if is_only_deep else list(group.members),
        wasted=fact.spent,
    )


RUNAWAY_DELEGATION = GroupDetector(
    pattern="RUNAWAY_DELEGATION",
    finds="Much the same brief is handed down level after level, or a tree of sessions passes a limit on "
    "its depth, sessions, tokens or cost. A brief is a session's `task`, or else the first message to it. "
    "Only depth is limited by default. An operator's answer grants the limits again.",
    example='Each subagent asks a new one to "research a visit to the coast and report back".',
    thresholds=(
        *("max_handoffs", "max_tree_depth", "max_tree_sessions", "max_tree_tokens", "max_tree_cost_usd"),
    ),
    false_alarms="Briefs from a template of hundreds of words, of which a few name the work. A relay "
    "that hands a long task on to a fresh session on purpose.",
    check=_check,
    is_waste=lambda latest: latest.member.is_named,
    has_recovered=lambda *_: False,  # it is over when they end
)
