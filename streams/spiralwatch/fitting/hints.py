"""Suggests tool hints from runs with no labels: which tools poll, and which arguments are noise."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from spiralwatch.fingerprint.action import Fingerprint, fingerprint
from spiralwatch.fingerprint.content import digest, render_args, unwrap
from spiralwatch.model.events import Event, ToolAction
from spiralwatch.model.policy import Policy

_LEAST_TRIES = 3  # with one answer, before another comes
_LEAST_WAITS = 3
_POLLING_SHARE = 0.5
_LEAST_PAIRS = 8
_SAME_RESULT_SHARE = 0.95
_VARYING_SHARE = 0.8
_LEAST_ANSWERS = 3
_LEAST_ANSWER_BYTES = 40
_MOST_ARGUMENTS = 16
_MOST_REMEMBERED = 512


class Suggestion(NamedTuple):
    tool: str
    hints: dict[str, bool | list[str]]
    reasons: list[str]


class _Tries(NamedTuple):
    result: int
    tries: int


@dataclass(slots=True)
class _Pairs:
    """Calls of one session that agree in every argument but one."""

    agreeing: int = 0
    differing: int = 0  # in that one
    same_result: int = 0  # of those
    answers: set[int] = field(default_factory=set)


@dataclass(slots=True)
class _Run:
    """What a session has asked since it last changed anything."""

    tries: dict[int, _Tries] = field(default_factory=dict)
    without_argument: dict[tuple[str, str, int], tuple[int, int]] = field(default_factory=dict)


class HintFinder:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._runs: defaultdict[str, _Run] = defaultdict(_Run)
        self._calls: Counter[str] = Counter()
        self._waits: defaultdict[str, list[int]] = defaultdict(list)
        self._pairs: defaultdict[tuple[str, str], _Pairs] = defaultdict(_Pairs)

    def add(self, event: Event) -> None:
        if event.type == "session_end" or (event.type == "message" and event.role == "user"):
            self._runs.pop(event.session_id, None)
        if event.type != "tool_action" or (hints := self._policy.hints_for(event.tool)).ignore:
            return
        action = fingerprint(event, hints)
        self._calls[event.tool] += 1
        run = self._runs[event.session_id]
        if action.edit or len(run.tries) + len(run.without_argument) > _MOST_REMEMBERED:
            del self._runs[event.session_id]
        elif action.call and action.result and not action.failed:
            if hints.polls is None:
                self._count_try(run, event.tool, action)
            self._count_pairs(run, event, action)

    def suggestions(self) -> list[Suggestion]:
        found = []
        for tool, calls in sorted(self._calls.items()):
            suggestion, waits = Suggestion(tool, {}, []), self._waits[tool]
            if len(waits) >= _LEAST_WAITS and sum(waits) >= _POLLING_SHARE * calls:
                suggestion.hints["polls"] = True
                suggestion.reasons.append(
                    f"{len(waits):,} times it was asked until its answer changed by itself, "
                    f"in {sum(waits):,} of its {calls:,} calls."
                )
            noise = {
                name: pairs for (of, name), pairs in self._pairs.items() if of == tool and _is_noise(pairs)
            }
            if noise:
                suggestion.hints["noise_args"] = sorted({*self._policy.hints_for(tool).noise_args, *noise})
                suggestion.reasons.extend(
                    f"In {pairs.same_result:,} of {pairs.differing:,} calls that changed only {name!r}, "
                    "the result stayed the same."
                    for name, pairs in noise.items()
                )
            if suggestion.hints:
                found.append(suggestion)
        return found

    def _count_try(self, run: _Run, tool: str, action: Fingerprint) -> None:
        """A loop is never answered. A poll is, and what already reads as a wait needs no hint."""
        last = run.tries.pop(action.call, None)
        is_unchanged = last is not None and last.result == action.result
        if last and not is_unchanged and last.tries >= _LEAST_TRIES:
            self._waits[tool].append(last.tries + 1)
        if not action.waiting:
            run.tries[action.call] = _Tries(action.result, last.tries + 1 if last and is_unchanged else 1)

    def _count_pairs(self, run: _Run, event: ToolAction, action: Fingerprint) -> None:
        args = unwrap(event.args)
        # A bare reply stays the same whatever is asked, and a lone argument is what is asked.
        if not isinstance(args, dict) or not 1 < len(args) <= _MOST_ARGUMENTS:
            return
        if len(action.clean_result) < _LEAST_ANSWER_BYTES:
            return
        known = self._policy.hints_for(event.tool).noise_args
        for name in args:
            key = (event.tool, name, digest(render_args(args, (*known, name))))
            earlier, run.without_argument[key] = run.without_argument.get(key), (action.call, action.result)
            if earlier:
                pairs = self._pairs[event.tool, name]
                pairs.agreeing += 1
                pairs.differing += earlier[0] != action.call
                if earlier[0] != action.call and earlier[1] == action.result:
                    pairs.same_result += 1
                    if len(pairs.answers) < _LEAST_ANSWERS:
                        pairs.answers.add(action.result)


def _is_noise(pairs: _Pairs) -> bool:
    return (
        pairs.differing >= max(_LEAST_PAIRS, _VARYING_SHARE * pairs.agreeing)
        and pairs.same_result >= _SAME_RESULT_SHARE * pairs.differing
        and len(pairs.answers) >= _LEAST_ANSWERS
    )
