"""Reads a file that holds one password or token."""

import json
import re
from pathlib import Path

from spiralwatch.kafka.errors import InvalidSettings
from spiralwatch.text.os_errors import cause_and_cure

MAX_SECRET_BYTES = 64 * 1024


def read_secret(path: Path, flag: str, what: str = "password") -> str:
    # No message shows the path, in case the secret itself was given for it.
    subject = f"the file that {flag} names"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SECRET_BYTES + 1)
        if len(content) > MAX_SECRET_BYTES:
            raise InvalidSettings(f"{subject} is over {MAX_SECRET_BYTES:,} bytes; give the {what} alone")
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InvalidSettings(f"cannot read {subject}: {cause_and_cure(error)}") from None
    except UnicodeDecodeError:
        raise InvalidSettings(f"{subject} is not text; save it as UTF-8") from None
    lines = [line for line in re.split("[\r\n]", text) if line.strip()]
    if not lines:
        raise InvalidSettings(f"{subject} is empty; it must hold the {what} alone, on one line")
    if len(lines) > 1:
        raise InvalidSettings(f"{subject} must hold the {what} alone, on one line")
    return lines[0]
