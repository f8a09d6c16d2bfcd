"""Suggests tool hints from runs with no labels: which tools poll, and which arguments are noise.

A poll with a noisy argument looks like new calls with new answers, so it may get neither hint.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spiralwatch.fingerprint.action import Fingerprint, fingerprint
from spiralwatch.fingerprint.content import digest, render_args, unwrap
from spiralwatch.model.events import Event, ToolAction
from spiralwatch.model.policy import Policy

_LEAST_TRIES = 2  # with one answer, before another comes
_LEAST_WAITS = 3
_POLLING_SHARE = 0.5
_LEAST_PAIRS = 8
_SAME_RESULT_SHARE = 0.95
_VARYING_SHARE = 0.8
_LEAST_KINDS = 3  # of answer, or of request
_MOST_ARGUMENTS = 16
_MOST_REMEMBERED = 512
_ECHO_REACH = 1000

_NUMBER = re.compile(rb"\d++")
_NAMES_A_REMARK = re.compile(r"(?i)reason(?:ing)?|rationale|why|thoughts?|explanation|justification|purpose")
_TIME_OR_TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+Z-]*|1\d{9}(?:\d{3}|\.\d+)?"
    r"|(?=\D*+\d)(?=[\d-]*+[A-Za-z])(?:[0-9a-fA-F-]{8,64}|[A-Za-z0-9]{12,64})"
)

_Names = tuple[str, ...]


class Suggestion(NamedTuple):
    tool: str
    hints: dict[str, bool | list[str]]
    reasons: list[str]


class _Try(NamedTuple):
    result: int
    wording: int  # of the result, whatever its numbers
    tries: int
    is_repeat: bool
    new_calls: int  # in the run so far


class _Seen(NamedTuple):
    call: int
    result: int
    values: list[int]


@dataclass(slots=True)
class _Pairs:
    """Calls of one session that agree in everything but the arguments under test."""

    agreeing: int = 0
    differing: int = 0  # in each of those
    same_result: int = 0  # of the differing
    answers: set[int] = field(default_factory=set)
    requests: set[int] = field(default_factory=set)  # to which the arguments looked like noise

    @property
    def show_noise(self) -> bool:
        """An error, or one answer to everything, shows nothing, so then the arguments' looks decide."""
        return (
            self.differing >= max(_LEAST_PAIRS, _VARYING_SHARE * self.agreeing)
            and self.same_result >= _SAME_RESULT_SHARE * self.differing
            and _LEAST_KINDS in (len(self.answers), len(self.requests))
        )


@dataclass(slots=True)
class _Run:
    """What a session has asked since it last changed anything."""

    tries: dict[int, _Try] = field(default_factory=dict)
    new_calls: int = 0
    seen: dict[tuple[str, _Names, int], _Seen] = field(default_factory=dict)


class HintFinder:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._runs: defaultdict[str, _Run] = defaultdict(_Run)
        self._calls: Counter[str] = Counter()
        self._waits: defaultdict[str, list[int]] = defaultdict(list)
        self._pairs: defaultdict[str, dict[_Names, _Pairs]] = defaultdict(dict)

    def add(self, event: Event) -> None:
        if event.type == "session_end" or (event.type == "message" and event.role == "user"):
            self._runs.pop(event.session_id, None)
        if event.type != "tool_action" or (hints := self._policy.hints_for(event.tool, event.agent)).ignore:
            return
        action = fingerprint(event, hints)
        self._calls[event.tool] += 1
        run = self._runs[event.session_id]
        if (action.edit and not action.failed) or len(run.tries) + len(run.seen) > _MOST_REMEMBERED:
            del self._runs[event.session_id]
        elif action.call and action.result:
            if not action.waiting:  # what reads as a wait needs no hint
                self._count_try(run, event.tool, action)
            self._count_pairs(run, event, action)

    def suggestions(self) -> list[Suggestion]:
        found = []
        for tool, calls in sorted(self._calls.items()):
            suggestion, waits, given = (
                Suggestion(tool, {}, []),
                self._waits[tool],
                self._policy.hints_for(tool),
            )
            if given.polls is None and len(waits) >= _LEAST_WAITS and sum(waits) >= _POLLING_SHARE * calls:
                suggestion.hints["polls"] = True
                suggestion.reasons.append(
                    f"{len(waits):,} times it was asked until its answer changed by itself, "
                    f"in {sum(waits):,} of its {calls:,} calls."
                )
            if noise := {names: pairs for names, pairs in self._pairs[tool].items() if pairs.show_noise}:
                suggestion.hints["noise_args"] = sorted(set(given.noise_args).union(*noise))
                suggestion.reasons.extend(
                    f"In {pairs.same_result:,} of {pairs.differing:,} calls that changed only "
                    f"{' and '.join(map(repr, names))}, the result stayed the same."
                    for names, pairs in noise.items()
                )
            if suggestion.hints:
                if tool in self._policy.tools:
                    suggestion.reasons.append("The policy has this table already, so put these keys in it.")
                found.append(suggestion)
        return found

    def _count_try(self, run: _Run, tool: str, action: Fingerprint) -> None:
        """A loop is never answered. A poll is, though the agent has done nothing new since it last asked."""
        is_status = action.bare and action.clean_result  # which may count up, as in "40%"
        wording = digest(_NUMBER.sub(b"", action.clean_result)) if is_status else action.result
        last = run.tries.get(action.call)
        if last is None:
            run.new_calls += 1
            run.tries[action.call] = _Try(action.result, wording, 1, False, run.new_calls)
            return
        is_repeat = action.result == last.result
        has_moved = wording != last.wording or (last.is_repeat and not is_repeat)
        is_answer = has_moved and not (action.failed or action.edit) and run.new_calls == last.new_calls
        if is_answer and last.tries >= _LEAST_TRIES:
            self._waits[tool].append(last.tries + 1)
        # An answer is not also the first try of the next wait.
        tries = int(last.tries < _LEAST_TRIES) if has_moved else last.tries + 1
        run.tries[action.call] = _Try(action.result, wording, tries, is_repeat, run.new_calls)

    def _count_pairs(self, run: _Run, event: ToolAction, action: Fingerprint) -> None:
        args = unwrap(event.args)
        if not isinstance(args, dict) or len(args) > _MOST_ARGUMENTS:
            return
        known = self._policy.hints_for(event.tool, event.agent).noise_args
        values = {name: render_args({name: value}, known) for name, value in sorted(args.items())}
        values = {name: value for name, value in values.items() if value != b"{}"}  # already left out
        remarks = set(filter(_NAMES_A_REMARK.fullmatch, values))
        suspects = tuple(name for name in values if name in remarks or _is_time_or_token(args[name]))
        # Two noisy arguments would hide each other, so those that look it are also tested as one.
        for names in {(name,) for name in (suspects if action.edit else values)} | {suspects}:
            if not 0 < len(names) < len(values):  # something must be left to say what is asked
                continue
            request = digest(render_args(args, (*known, *names)))
            now = _Seen(action.call, action.result, [digest(values[name]) for name in names])
            earlier, run.seen[event.tool, names, request] = run.seen.get((event.tool, names, request)), now
            if earlier is None:
                continue
            pairs = self._pairs[event.tool].setdefault(names, _Pairs())
            pairs.agreeing += 1
            if earlier.call == now.call or any(map(int.__eq__, earlier.values, now.values)):
                continue
            pairs.differing += 1
            if earlier.result == now.result:
                pairs.same_result += 1
                # A broken tool fails whatever it is asked.
                if not action.failed and len(pairs.answers) < _LEAST_KINDS:
                    pairs.answers.add(_without_echo(action, args))
                # A time or token that is accepted with the same receipt may be the next item of a batch.
                looks_noisy = set(names) <= (set(suspects) if action.failed else remarks)
                if looks_noisy and len(pairs.requests) < _LEAST_KINDS:
                    pairs.requests.add(request)


def _is_time_or_token(value: Any) -> bool:
    return isinstance(value, str | int | float) and bool(_TIME_OR_TOKEN.fullmatch(str(value)))


def _without_echo(action: Fingerprint, args: dict[str, Any]) -> int:
    """Receipts that differ only by quoting the call are one answer."""
    if not 0 < len(text := action.clean_result) <= _ECHO_REACH:
        return action.result
    for value in args.values():
        if isinstance(value, str | int | float) and 0 < len(quoted := str(value).encode()) <= len(text):
            text = re.sub(rb"(?<!\w)%b(?!\w)" % re.escape(quoted), b"", text)
    return digest(text)
