def failing(session_id, count=1, first=1, **fields):
    """The same failing call, over and over. The fifth raises a warning."""
    call = {"tool": "bash", "args": {"command": "make"}, "result": "error: no rule", "success": False}
    return [
        {"type": "tool_action", "session_id": session_id, "event_id": f"e{number}", **call, **fields}
        for number in range(first, first + count)
    ]
