"""Settings by the names of their flags, from a caller's values or else from SPIRALWATCH_* variables."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from spiralwatch.kafka.errors import InvalidSettings
from spiralwatch.kafka.security import Security

MAX_PASSWORD_BYTES = 64 * 1024


def variable_of(name: str) -> str:
    return "SPIRALWATCH_" + name.upper().replace("-", "_")


class Environment:
    """An override of None counts as not given, and so does an empty variable."""

    def __init__(self, overrides: Mapping[str, object]) -> None:
        self._unread = dict(overrides)

    def text(self, name: str, default: str = "") -> str:
        value = self._unread.pop(name, None)
        if value is None:
            return os.environ.get(variable_of(name)) or default
        return ",".join(value) if isinstance(value, list | tuple) else str(value)

    def count(self, name: str) -> int | None:
        text = self.text(name).strip()
        if text and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
            raise InvalidSettings(f"{variable_of(name)} cannot be {text!r}; give a whole number above 0")
        return int(text) if text else None

    def security(self) -> Security:
        return Security(
            protocol=self.text("security_protocol").strip().upper().replace("-", "_") or None,
            tls_ca=self._path("tls_ca"),
            tls_cert=self._path("tls_cert"),
            tls_key=self._path("tls_key"),
            tls_key_password=self._password("tls_key_password"),
            sasl_mechanism=self.text("sasl_mechanism").strip().upper().replace("_", "-") or None,
            sasl_username=self.text("sasl_username") or None,
            sasl_password=self._password("sasl_password"),
        )

    def refuse_unread(self) -> None:
        if self._unread:
            raise TypeError(f"no such setting: {', '.join(self._unread)}")

    def _path(self, name: str) -> Path | None:
        return Path(text) if (text := self.text(name)) else None

    def _password(self, name: str) -> str | None:
        overridden = self._unread.get(name) is not None
        password, path = self.text(name), self._path(f"{name}_file")
        if path and not overridden:
            return _read_password(path, f"--{name.replace('_', '-')}-file")
        return password or None


def _read_password(path: Path, flag: str) -> str:
    # No message shows the path, in case the password itself was given for it.
    subject = f"the file that {flag} names"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PASSWORD_BYTES + 1)
        if len(content) > MAX_PASSWORD_BYTES:
            raise InvalidSettings(f"{subject} is over {MAX_PASSWORD_BYTES:,} bytes; give the password alone")
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InvalidSettings(f"cannot read {subject}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidSettings(f"{subject} is not text; save it as UTF-8") from None
    lines = [line for line in re.split("[\r\n]", text) if line.strip()]
    if len(lines) != 1:
        raise InvalidSettings(f"{subject} must hold the password alone, on one line")
    return lines[0]
