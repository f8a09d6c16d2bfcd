"""What `codex exec --json` prints. It has no prompts, no times and no model.

It also leaves out patches that do not apply, unknown tools, some built-in ones and subagents' calls. So loops
of those are not seen, and later steps have lower numbers. Its tokens count from the start of the thread, so
those of a resumed run include the earlier turns'.
"""

from spiralwatch.formats.coding_agents import Call, codex_call, codex_command
from spiralwatch.formats.transcripts.base import Reader
from spiralwatch.formats.transcripts.session import Session
from spiralwatch.formats.transcripts.tokens import tokens_in
from spiralwatch.formats.transcripts.values import Fields, fields_of, keyword_of, name_of, result_of, words_of

_SUCCESS = {"completed": True, "failed": False, "declined": False}


class CodexExec(Reader):
    name = "codex exec --json"
    is_stream = True
    _thread = ""

    @staticmethod
    def recognises(record: Fields) -> bool:
        if record.get("type") == "thread.started":
            return "thread_id" in record
        return name_of(record.get("type")).startswith("item.") and "type" in fields_of(record.get("item"))

    def read(self, record: Fields) -> None:
        self._thread = name_of(record.get("thread_id")) or self._thread
        session, item = self.session(self._thread, "codex"), fields_of(record.get("item"))
        match record.get("type"), item.get("type"):
            case "turn.started", _:
                session.stop_waiting()
                session.expect_reply()
            case "turn.completed", _:
                session.stop_waiting()
                session.end_turn()
                session.spend(session.new_tokens("thread", tokens_in(record.get("usage"))))
            case "item.completed", "agent_message":
                session.reply(words_of(item.get("text")))
            case "item.started" | "item.updated", "todo_list":  # It completes only when the turn does.
                session.call(item.get("id"), "update_plan", {"plan": item.get("items")})
                session.answer(item.get("id"), None, success=True)
            case "item.started" | "item.completed", _:
                _read_call(session, item, has_ended=record["type"] == "item.completed")


def _read_call(session: Session, item: Fields, *, has_ended: bool) -> None:
    if not (found := _call_and_result(item)):
        return
    call, result = found
    session.withdraw(item.get("id"))  # The later record may know more of the arguments.
    session.call(item.get("id"), *call)
    if has_ended:
        session.answer(item.get("id"), result, _SUCCESS.get(keyword_of(item.get("status"))))


def _call_and_result(item: Fields) -> tuple[Call, object] | None:
    match item.get("type"):
        case "command_execution":
            return codex_command(words_of(item.get("command"))), item.get("aggregated_output")
        case "file_change":  # Only the paths are printed, by which all edits of one file would be equal.
            return Call("apply_patch", None), None
        case "mcp_tool_call":
            server, result = name_of(item.get("server")), fields_of(item.get("result"))
            said = result_of(result.get("content")) or result.get("structured_content")
            call = codex_call(name_of(item.get("tool")), item.get("arguments"), f"mcp__{server}")
            return call, fields_of(item.get("error")).get("message", said)
        case "collab_tool_call":
            args = {"message": item.get("prompt"), "agents": item.get("receiver_thread_ids")}
            return Call(name_of(item.get("tool")), args), item.get("agents_states")
        case "web_search":
            return Call("web_search", item.get("action") or item.get("query")), None
    return None
