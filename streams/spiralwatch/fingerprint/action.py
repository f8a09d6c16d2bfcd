"""The fingerprint of one tool call."""

from msgspec import Struct

from spiralwatch.fingerprint import content, failure, intent
from spiralwatch.fingerprint.content import UNKNOWN, digest
from spiralwatch.fingerprint.intent import Waiting
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.model.codec import REDACTION_MARKERS
from spiralwatch.model.events import ToolAction
from spiralwatch.model.policy import ToolHints

# Anything shorter is a reply such as "ok", which says nothing by being the same as before.
_PAGE_LINES, _PAGE_BYTES = 4, 200


class Fingerprint(Struct, gc=False):
    """Digests are `UNKNOWN` where the event did not say. The texts are empty then, and are never stored."""

    call: int
    result: int
    failed: bool
    failure: int
    failure_kind: int
    batch: int
    edit: bool
    one_text: bool  # the arguments are one command or query, not several fields
    waiting: Waiting
    only_sleeps: bool
    args_text: bytes
    result_text: bytes
    clean_result: bytes
    tool: int

    @property
    def bare(self) -> bool:
        return len(self.clean_result) < _PAGE_BYTES

    @property
    def is_page(self) -> bool:
        return not self.bare and self.clean_result.count(b"\n") >= _PAGE_LINES - 1


def fingerprint(action: ToolAction, hints: ToolHints) -> Fingerprint:
    args, result = content.unwrap(action.args), content.unwrap(action.result)
    args_known = args is not None and not content.is_hidden(args)
    result_known = result is not None and not content.is_hidden(result)
    args_text = content.render_args(args, hints.noise_args) if args_known else b""
    result_text = content.render_result(result) if result_known else b""
    clean_result = denoise(result_text)

    tool, polls = action.tool, hints.polls
    command = content.command_of(args)
    failed = failure.has_failed(action.success, result, clean_result)
    pauses = content.is_timed_pause(args)
    edit = (not pauses and intent.edits(tool, command)) if hints.edits is None else hints.edits
    sleeps = (pauses or intent.sleeps(tool, command)) if polls is None else polls
    waiting = Waiting.NO
    if polls is not False:
        waiting = intent.waiting_for(clean_result, failed, edit) or (Waiting.PAUSE if sleeps else Waiting.NO)

    compared_args = intent.without_sleep_length(args_text) if sleeps else args_text
    call = _digest(tool, compared_args if args_known else None, action.args_hash)
    outcome = _digest("", clean_result if result_known else None, action.result_hash)
    exact = kind = UNKNOWN
    if failed:
        exact, kind = failure.signatures(clean_result, args_text) if result_known else (outcome, outcome)
    return Fingerprint(
        call=UNKNOWN if tool in REDACTION_MARKERS else call,
        result=outcome,
        failed=failed,
        failure=exact,
        failure_kind=kind,
        batch=digest(action.batch_id.encode()) if action.batch_id else UNKNOWN,
        edit=edit,
        one_text=bool(command) or not isinstance(args, (dict, list)) or len(args) == 1,
        waiting=waiting,
        only_sleeps=sleeps and intent.only_sleeps(tool, command),
        args_text=args_text,
        result_text=result_text,
        clean_result=clean_result,
        tool=digest(tool.encode()) & 0xFFFF,
    )


def result_digest(clean_result: bytes) -> int:
    return _digest("", clean_result, None)


def _digest(scope: str, text: bytes | None, senders_digest: str | None) -> int:
    """Content wins over the sender's digest, since only content can have its noise taken out."""
    if text is None:
        return digest(f"{scope}\1{senders_digest}".encode()) if senders_digest else UNKNOWN
    return digest(scope.encode() + b"\0" + text)
