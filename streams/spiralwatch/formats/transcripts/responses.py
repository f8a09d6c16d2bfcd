"""Tool calls as items of OpenAI's Responses API, which Codex and saved conversations both hold."""

from collections.abc import Callable

from spiralwatch.formats.coding_agents import Call
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.values import Fields, name_of, result_of, unpacked

_RUN_BY_PROVIDER = ("web_search_call", "image_generation_call", "file_search_call", "mcp_call")
_ANSWERED_LATER = (
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "tool_search_call",
    "computer_call",
)


def is_call(item: Fields) -> bool:
    return item.get("type") in _ANSWERED_LATER + _RUN_BY_PROVIDER


def is_output(item: Fields) -> bool:
    return name_of(item.get("type")).endswith(("_call_output", "tool_search_output"))


def _as_written(tool: str, args: object, _namespace: str) -> Call:
    return Call(tool, unpacked(args))


def read_call(
    session: Session, item: Fields, batch: int, spell: Callable[[str, object, str], Call] = _as_written
) -> None:
    args = next(
        (item[key] for key in ("arguments", "input", "action", "revised_prompt") if key in item), None
    )
    call_id = item.get("call_id") or item.get("id") or item["type"]
    tool = item.get("name") or item["type"].removesuffix("_call")
    call = spell(str(tool), args, name_of(item.get("namespace")))
    if item["type"] in _RUN_BY_PROVIDER:
        session.call(call_id, *call)
        session.answer(call_id, item.get("output"))
    else:
        session.call(item.get("call_id") or item.get("id"), *call, batch)


def read_output(item: Fields) -> object:
    return result_of(item.get("output", item.get("tools")))
