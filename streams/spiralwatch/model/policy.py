"""The policy: which thresholds judge which agent, and what is done about an alert."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Self

import orjson
from pydantic import Field, field_validator, model_validator
from pydantic_core import ErrorDetails
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from spiralwatch.model.groups import is_address
from spiralwatch.model.masking import Masking
from spiralwatch.model.phrases import Phrasebook
from spiralwatch.model.pipeline import Pipeline, Tier
from spiralwatch.model.planning import PHASES, ExplorationReach, Phase
from spiralwatch.model.shipped_pipelines import SHIPPED_PIPELINES
from spiralwatch.model.signals import Mode
from spiralwatch.model.thresholds import (
    BUILT_IN_PATTERNS,
    BUILT_IN_PROFILES,
    SHELL_LOOP,
    PlugInTables,
    Profile,
    Section,
    SectionWithPlugIns,
    overlaid,
)


class AgentPolicy(SectionWithPlugIns):
    """Settings for one kind of agent, by the `agent` field of its events."""

    profile: str | None = None
    mode: Mode | None = None
    hold_out: Annotated[float, Field(ge=0, lt=1)] = 0
    """The share of its sessions, picked by a hash of the id, that are only observed. Reports compare them."""


class ToolHints(Section):
    """What cannot be told from a tool's calls alone."""

    polls: bool | None = None
    """True makes every call a wait; false makes none of them one."""
    edits: bool | None = None
    """Whether a call changes the things that the agent works on."""
    ignore: bool = False
    """The tool's calls count towards budgets, and are otherwise unseen."""
    noise_args: tuple[str, ...] = ()
    """Arguments to leave out when calls are compared."""


_NO_HINTS = ToolHints()
_CODEX_SHELLS = ("Bash", "exec_command", "shell_command", "shell")
Rate = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class Price(Section):
    """US dollars for a million tokens."""

    input: Rate
    output: Rate
    cached: Rate | None = None
    """For input that is read from the cache. Left out, it is `input`."""
    cache_write: Rate | None = None
    """For input that is written to the cache. Left out, it is `input`."""

    def of(self, fresh: int, output: int, cached: int, written: int) -> float:
        read_rate, write_rate = (self.input if r is None else r for r in (self.cached, self.cache_write))
        return (fresh * self.input + output * self.output + cached * read_rate + written * write_rate) / 1e6


def reason_for(error: ErrorDetails) -> str:
    """Why a value was refused, to follow its key."""
    reason = error["msg"].removeprefix("Value error, ")
    reason = reason[:1].lower() + reason[1:]
    if error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        reason += f", not {error['input']!r:.60}"
    return reason


def _unknown(pattern: str, known: Iterable[str]) -> str:
    by_capitals = {name.upper(): name for name in reversed([*known])}
    if close := get_close_matches(pattern.upper(), by_capitals, n=1, cutoff=0.8):
        return f"unknown pattern {pattern!r:.70}; did you mean {by_capitals[close[0]]}?"
    if pattern in BUILT_IN_PATTERNS:
        return f"{pattern} is built in, so its thresholds are keys of the profile itself"
    return f"unknown pattern {pattern!r:.70}; it is neither built in nor switched on under [detectors]"


class Policy(SectionWithPlugIns):
    """Everything that decides which signals a stream of events gives."""

    mode: Mode = "advise"
    """For agents with no mode of their own."""
    excerpts: bool = True
    """When false, no argument, result, file name or message text is stored or published."""
    masking: Masking = Masking()
    profiles: dict[str, Profile] = Field(default={}, validate_default=True)
    agents: dict[str, AgentPolicy] = Field(default={})
    tiers: dict[Tier, str] = Field(default={})
    """The profile of each tier of oversight, for sessions whose event and agent name none."""
    tools: dict[str, ToolHints] = Field(default={})
    prices: dict[str, Price] = Field(default={})
    """By a model's name, in which `*` stands for anything. They replace the list prices."""
    detectors: PlugInTables = Field(default={})
    """The plug-in detectors that are switched on, each with its own thresholds."""
    phases: Annotated[tuple[Phase, ...], Field(max_length=16)] = PHASES
    """The phases of planning, in order."""
    exploration: ExplorationReach = ExplorationReach()
    pipelines: dict[Annotated[str, Field(max_length=64)], Pipeline] = Field(default={}, validate_default=True)
    phrases: Phrasebook = Phrasebook()

    @field_validator("pipelines", mode="before")
    @classmethod
    def _add_to_the_shipped_pipelines(cls, given: Any) -> Any:
        """Keys given for a shipped pipeline replace its own."""
        if not isinstance(given, dict):
            return given
        return SHIPPED_PIPELINES | {
            name: SHIPPED_PIPELINES.get(name, {}) | keys if isinstance(keys, dict) else keys
            for name, keys in given.items()
        }

    @field_validator("profiles", mode="before")
    @classmethod
    def _inherit_from_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        own = {
            name: profile.model_dump(exclude_unset=True) if isinstance(profile, Profile) else profile
            for name, profile in given.items()
        }
        if not all(isinstance(profile, dict) for profile in own.values()):
            return given
        # A policy may have had a profile of this name before it was built in, and must keep its meaning.
        built_in = {**BUILT_IN_PROFILES, SHELL_LOOP: {}} if SHELL_LOOP in own else BUILT_IN_PROFILES
        default = own.get("default", {})
        profiles = {name: default | built_in.get(name, {}) | own.get(name, {}) for name in built_in | own}
        if "detectors" in default:
            for profile in profiles.values():
                profile["detectors"] = overlaid(default["detectors"], profile["detectors"])
        return profiles

    @model_validator(mode="after")
    def _named_profiles_exist(self) -> Self:
        named = {f"agents.{agent}.profile": settings.profile for agent, settings in self.agents.items()}
        named |= {f"tiers.{tier}": profile for tier, profile in self.tiers.items()}
        for key, profile in named.items():
            if profile is not None and profile not in self.profiles:
                raise ValueError(f"{key}: {profile!r} is not one of {', '.join(self.profiles)}")
        return self

    @model_validator(mode="after")
    def _named_patterns_exist(self) -> Self:
        for name, profile in self.profiles.items():
            for key, known in (
                ("disabled", (*BUILT_IN_PATTERNS, *self.detectors)),
                ("detectors", self.detectors),
            ):
                for pattern in getattr(profile, key):
                    if pattern not in known:
                        raise ValueError(f"profiles.{name}.{key}: {_unknown(pattern, known)}")
        return self

    @cached_property
    def digest(self) -> str:
        """Equal for policies that say the same, however their files are written."""
        return xxh3_64_hexdigest(orjson.dumps(self.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS))

    def hints_for(self, tool: str, agent: str | None = None) -> ToolHints:
        if (agent, tool) == ("codex", "Bash"):  # A policy may use the name that Codex's model knows it by.
            tool = next((name for name in _CODEX_SHELLS if name in self.tools), tool)
        return self.tools.get(tool, _NO_HINTS)

    def mode_for(self, agent: str | None, session_id: str | None = None) -> Mode:
        if not (settings := self.agents.get(agent) if agent else None):
            return self.mode
        is_held_out = settings.hold_out and session_id and self.holds_out(agent, session_id)
        return "observe" if is_held_out else settings.mode or self.mode

    def holds_out(self, agent: str | None, session_id: str) -> bool | None:
        """None where there is nothing to compare. A larger share keeps the sessions of a smaller one."""
        settings = self.agents.get(agent) if agent else None
        if (
            not (settings and settings.hold_out)
            or is_address(session_id)
            or self.mode_for(agent) == "observe"
        ):
            return None
        return xxh3_64_intdigest(session_id.encode()) < settings.hold_out * 2**64

    def profile_for(self, requested: str | None, agent: str | None, tier: Tier | None = None) -> Profile:
        """The event's own choice wins, unless this policy has no such profile."""
        # Every shell loop asks for `shell-loop`, so that is no choice, and gives way to the policy's.
        is_fallback = requested == SHELL_LOOP and self.profiles[SHELL_LOOP].judge_by_progress
        if requested in self.profiles and not is_fallback:
            return self.profiles[requested]
        settings = self.agents.get(agent) if agent else None
        chosen = (settings and settings.profile) or (tier and self.tiers.get(tier))
        return self.profiles[chosen or (SHELL_LOOP if is_fallback else "default")]
