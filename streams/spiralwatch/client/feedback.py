"""Puts verdicts into words for the agent, and takes those words out again when they come back."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from spiralwatch.core import Verdict
from spiralwatch.fingerprint.content import unwrap

WARNING_KEY = "_loop_warning"
_WRAPPED_KEY = "tool_result"

_OPEN, _CLOSE = f"[{WARNING_KEY}]", f"[/{WARNING_KEY}]"
_QUOTED = r"""(?:"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+')"""
_IN_TEXT = re.compile(
    rf"(?:\n\n|\\n\\n)?\[{WARNING_KEY}\](?>(?!\[/?{WARNING_KEY}\]).)*+\[/{WARNING_KEY}\]"
    rf"""|(?:,\s{{0,64}})?["']{WARNING_KEY}["']: ?{_QUOTED}""",  # in a dictionary that has been printed
    re.DOTALL,
)


def warning_text(verdict: Verdict) -> str:
    """What was seen and what to do about it, or nothing if all is well."""
    return " ".join(dict.fromkeys(filter(None, (verdict.warning, verdict.suggestion))))


def with_warning(result: Any, verdict: Verdict) -> Any:
    if not verdict:
        return result
    text = warning_text(verdict)
    if isinstance(result, Mapping):
        return {**result, WARNING_KEY: text}
    if isinstance(result, str):
        return f"{_IN_TEXT.sub('', result)}\n\n{_OPEN} {text} {_CLOSE}"
    return {_WRAPPED_KEY: result, WARNING_KEY: text}


def without_warnings(value: Any) -> Any:
    """A warning's count rises at each step, so left in a result it would pass for progress."""
    if isinstance(value, str):
        if WARNING_KEY not in value:
            return value
        structure = unwrap(value)
        return _IN_TEXT.sub("", value) if structure is value else without_warnings(structure)
    if isinstance(value, list):
        return [without_warnings(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {_WRAPPED_KEY, WARNING_KEY}:
        return without_warnings(value[_WRAPPED_KEY])
    return {name: without_warnings(inner) for name, inner in value.items() if name != WARNING_KEY}


def prompt_block(summaries: Iterable[str], verdict: Verdict) -> str:
    """`verdict` is the latest that carried a warning."""
    lines = ["## Loop warnings", *(f"- {summary}" for summary in summaries)]
    if verdict.halted and verdict.recommendation:
        lines.append(verdict.recommendation.rationale)
    elif verdict.recommendation:
        advice = (verdict.suggestion or "", *verdict.recommendation.constraints)
        lines += [line for index, line in enumerate(advice) if line and (not index or line not in advice[0])]
    return "\n".join(lines)
