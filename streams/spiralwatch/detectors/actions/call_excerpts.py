"""The last few calls in words, so that an alert can show them."""

from functools import lru_cache

from msgspec import Struct

from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.content import UNKNOWN
from spiralwatch.model.masking import Masking
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import RecentStep
from spiralwatch.text.secrets import Masker, reach
from spiralwatch.text.terminal import printable

TRAIL_LENGTH = 16
_TOOL_LENGTH = 64
_ARGS_LENGTH = 100
_RESULT_LENGTH = 80
_BUILT_IN = Masking().masker()


class CallExcerpt(Struct, array_like=True, gc=False):
    """The start of one call. Most are dropped unseen, so masking waits until one is shown or stored."""

    step: int
    tool: str
    call: int
    failed: bool
    args: str | None
    result: str | None
    masked: bool = False

    @classmethod
    def of(cls, step: int, tool: str, action: Fingerprint, policy: Policy) -> "CallExcerpt":
        args = result = None
        if policy.excerpts:
            masker = _BUILT_IN if policy.masking.is_built_in else policy.masking.masker()
            args = masker.start_of(action.args_text, _ARGS_LENGTH) or None
            result = masker.start_of(action.result_text, _RESULT_LENGTH) or None
        return cls(step, tool, action.call, action.failed, args, result)._under(policy.masking)

    @classmethod
    def of_message(cls, step: int, role: str, text: str, policy: Policy) -> "CallExcerpt":
        head = text[: reach(_ARGS_LENGTH) + 1] if policy.excerpts else None
        return cls(step, f"{role} message", UNKNOWN, False, head, None)._under(policy.masking)

    def mask(self, masker: Masker = _BUILT_IN) -> "CallExcerpt":
        if not self.masked:
            self.tool = _masked_name(self.tool, masker)
            self.args = self.args and masker.excerpt(self.args, _ARGS_LENGTH)
            self.result = self.result and masker.excerpt(self.result, _RESULT_LENGTH)
            self.masked = True
        return self

    def _under(self, masking: Masking) -> "CallExcerpt":
        """A policy's own rules cannot wait, since whoever stores a session need not know the policy."""
        return self if masking.is_built_in else self.mask(masking.masker())

    def describe(self) -> str:
        """The call, never its result: this goes back into a prompt."""
        self.mask()
        return printable(f"`{self.tool} {self.args}`" if self.args else f"`{self.tool}`")

    def evidence(self) -> dict[str, str | None]:
        self.mask()
        return {"tool": self.tool, "args": self.args, "result": self.result}

    def as_recent_step(self, excerpts: bool) -> RecentStep:
        self.mask()
        return RecentStep(
            step=self.step,
            tool=self.tool,
            args=self.args if excerpts else None,
            result=self.result if excerpts else None,
            failed=self.failed,
            call_id=f"{self.call:08x}" if self.call else None,
        )


@lru_cache(maxsize=1024)
def _masked_name(tool: str, masker: Masker) -> str:
    return masker.excerpt(tool, _TOOL_LENGTH)
