"""What has been said since the last action."""

from msgspec import Struct, field

from spiralwatch.detectors.actions.memory import word_marks
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.fingerprint.speech import is_bare_acknowledgement
from spiralwatch.model.thresholds import Profile

_REACH = 2000
_ALIKE_SHARE = 0.75
_SHORT_WORDS = 10


class Remark(Struct, array_like=True, gc=False):
    own: bool  # said by the agent, not to it
    words: str
    numbers: str
    bare: bool
    before: Meter

    def is_like(self, other: "Remark") -> bool:
        """Nearly the same words. A changed number is progress."""
        ours, theirs = set(self.words), set(other.words)
        shared = len(ours & theirs)
        return self.numbers == other.numbers and shared >= _ALIKE_SHARE * len(ours | theirs)


class LatestRemark(Struct):
    remarks: list[Remark]  # ending with this one
    text: str


class Talk(Struct, array_like=True):
    """Most remarks are followed by an action and forgotten, so a lone one is read only if it must be."""

    remarks: list[Remark] = field(default_factory=list)
    unread: str | None = None  # the text of the only remark; never stored

    def add(self, text: str, own: bool, before: Meter, profile: Profile) -> LatestRemark:
        self.settle()
        earlier = self.remarks
        if earlier:
            oldest_ms = before.ms - profile.window_minutes * 60_000
            keep = min(
                profile.window_actions, 2 * max(profile.max_message_repeats, profile.max_acknowledgements)
            )
            earlier = [old for old in earlier[1 - keep :] if old.before.ms >= oldest_ms]
        self.remarks = [*earlier, Remark(own, "", "", False, before)]
        self.unread = text if len(text) <= _REACH else f"{text[: _REACH // 2]} {text[-_REACH // 2 :]}"
        if earlier:
            self.settle()
        return LatestRemark(self.remarks, text)

    def settle(self) -> None:
        if self.unread is not None:
            *earlier, remark = self.remarks
            remark.words, remark.numbers = word_marks(denoise(self.unread.lower().encode()))
            # In any language, a short remark that was already made is as empty as "thanks".
            is_repeat = len(remark.words) <= _SHORT_WORDS and any(map(remark.is_like, earlier))
            remark.bare = is_repeat or is_bare_acknowledgement(self.unread)
            self.unread = None

    def clear(self) -> None:
        self.remarks, self.unread = [], None
