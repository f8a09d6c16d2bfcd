"""The policy: which thresholds judge which agent, and what is done about an alert."""

from functools import cached_property
from typing import Any, Self

import orjson
from pydantic import Field, field_validator, model_validator
from xxhash import xxh3_64_hexdigest

from spiralwatch.model.signals import Mode
from spiralwatch.model.thresholds import BUILT_IN_PROFILES, Profile, Section


class AgentPolicy(Section):
    """Settings for one kind of agent, by the `agent` field of its events."""

    profile: str | None = None
    mode: Mode | None = None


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


class Policy(Section):
    """Everything that decides which signals a stream of events gives."""

    mode: Mode = "advise"
    """For agents with no mode of their own."""
    excerpts: bool = True
    """When false, no argument, result, file name or message text is stored or published."""
    profiles: dict[str, Profile] = Field(default={}, validate_default=True)
    agents: dict[str, AgentPolicy] = Field(default={})
    tools: dict[str, ToolHints] = Field(default={})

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
        return {
            name: own.get("default", {}) | BUILT_IN_PROFILES.get(name, {}) | own.get(name, {})
            for name in BUILT_IN_PROFILES | own
        }

    @model_validator(mode="after")
    def _agents_name_real_profiles(self) -> Self:
        for agent, settings in self.agents.items():
            if settings.profile is not None and settings.profile not in self.profiles:
                known = ", ".join(self.profiles)
                raise ValueError(f"agents.{agent}.profile: {settings.profile!r} is not one of {known}")
        return self

    @cached_property
    def digest(self) -> str:
        """Equal for policies that say the same, however their files are written."""
        return xxh3_64_hexdigest(orjson.dumps(self.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS))

    def mode_for(self, agent: str | None) -> Mode:
        settings = self.agents.get(agent) if agent else None
        return (settings and settings.mode) or self.mode

    def profile_for(self, requested: str | None, agent: str | None) -> Profile:
        """The event's own choice wins, unless this policy has no such profile."""
        if requested in self.profiles:
            return self.profiles[requested]
        settings = self.agents.get(agent) if agent else None
        return self.profiles[(settings and settings.profile) or "default"]
