"""The hooks of coding agents: installing them, forwarding a call, reading it as an event, and replying.

Nothing is imported here: to start fast, a usual forwarded call loads only the standard library.
"""
