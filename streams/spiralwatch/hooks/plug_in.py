"""The file that opencode loads: `opencode.js`, with the server's address written in."""

import json
import re
from pathlib import Path

from spiralwatch.hooks.settings_file import SettingsError, read_text, replace, writing
from spiralwatch.hooks.wire import hook_url

_MARK = "// Written by `spiralwatch hook install opencode`"
_SERVER = re.compile(r'^const SERVER = (null|"(?>[^"\\\r\n]|\\["\\]|\\u[0-9a-f]{4})*+");', re.MULTILINE)


def source(server: str | None) -> str:
    """Raises `ValueError` for an address that cannot be used."""
    if server:
        hook_url(server, "opencode")
    return _with_server(_template(), server or None)


def write(path: Path, server: str | None) -> bool:
    """Returns whether the file changed."""
    wanted, present = source(server), read_text(path)
    if present.strip() and not is_ours(present):
        raise SettingsError(path, "it is not the plug-in that spiralwatch writes; rename it")
    if present != wanted:
        with writing(path):
            replace(path, wanted.encode())
    return present != wanted


def remove(path: Path) -> bool:
    """Returns whether it was there."""
    if was_there := is_ours(read_text(path)):
        with writing(path):
            path.unlink()
    return was_there


def is_ours(text: str) -> bool:
    return _MARK in text


def is_current(text: str) -> bool:
    """Whatever a checkout or an editor did to its white space."""
    return _with_server(text, None).split() == _template().split()


def server_of(text: str) -> str | None:
    return json.loads(found[1], strict=False) if (found := _SERVER.search(text)) else None


def _template() -> str:
    return Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")


def _with_server(text: str, server: str | None) -> str:
    return _SERVER.sub(lambda _: f"const SERVER = {json.dumps(server)};", text)
