"""spiralwatch's own events as JSON. A clean line costs one decode; the rest is paid only when that fails."""

import json
from collections.abc import Iterable, Iterator

from spiralwatch.formats.encodings import from_windows_1252
from spiralwatch.formats.json_frames import Damage, Frame, Framer, split_lines
from spiralwatch.formats.spellings import respell
from spiralwatch.model.codec import MAX_EVENT_BYTES, InvalidEvent, decode_event, parse_event
from spiralwatch.model.events import Event


def read_json_events(chunks: Iterable[bytes]) -> Iterator[Event | Damage]:
    framer = Framer(MAX_EVENT_BYTES)
    for line in split_lines(chunks, MAX_EVENT_BYTES):
        if isinstance(line, Damage):
            yield line
        elif line.starts and line.ends and framer.idle and (event := _decode_clean(line.data)):
            yield event
        else:
            for found in framer.feed(line):
                yield _decode_leniently(found) if isinstance(found, Frame) else found
    yield from framer.finish()


def _decode_clean(data: bytes) -> Event | None:
    try:
        return decode_event(from_windows_1252(data))
    except InvalidEvent:
        return None


def _decode_leniently(frame: Frame) -> Event | Damage:
    if event := _decode_clean(frame.data):
        return event
    text = from_windows_1252(frame.data).decode(errors="replace")
    try:
        return parse_event(respell(json.loads(text, strict=False)))
    except json.JSONDecodeError as error:
        where = f" of line {frame.line + error.lineno - 1}" if error.lineno > 1 else ""
        return Damage(frame.line, f"not valid JSON: {error.msg} (column {error.colno}{where})")
    except RecursionError:
        return Damage(frame.line, "the JSON is nested too deeply")
    except ValueError as error:  # InvalidEvent and Ambiguous name their field.
        return Damage(frame.line, str(error))
