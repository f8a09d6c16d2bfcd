"""Seeded arguments for each function of the kernel: text that is nearly noise, and sizes at its limits."""

from spiralwatch.fingerprint import marks, noise, sketch, speech

NOISE = [
    sample.encode()
    for sample in (
        *("2026-01-05T09:00:00.123Z", "2026/01/05 09:00+02:00", "2026-01-05_09:00:07,5-0130", "9:05:59"),
        *("0xDEADbeef", "Jan  5 09:00", "Dec 25 23:59", "[4711]: ", "1234 Killed", "1234567 Aborted"),
        *("123 terminated", "987 Segmentation", "1h 2m3.5 s", "12,5ms", "1767603600", "1767603600123"),
        *("1767603600.25", "1767603600123456789", "1999999999 bytes", "1767603600123456"),
        *("123e4567-e89b-12d3-a456-426614174000", "bash: eval: line 12:", "sh: -c: line 1:", "sh: 7:"),
        *("[1] 4711", "/tmp/tmpab12", "/temp/build_k3j2h1", "/tmp/pytest-of-me/pytest-12", "/tmp/log.abcdef"),
        *("/var/folders/ab/c1d2/T/run-000001", "\\Temp\\ab12cd", "\\\\temp\\\\ab.12-cd"),
        *('"id": "a1b2c3d4e5"', "id=0123456789a", "Request-ID: x", "traceid 7", "correlation_id='k'"),
        *("requestId=5", "trace id: 1", "\x1b[1;31m", "\\u001b[?25h", "\n  12: x", "\n3→ y", "\n4\tz"),
        *("line 12", "a.py:3:14", "b.rs:7", '"key":', '\\"', "\\n", " -x", "&&", '"to see its state"'),
        *("查看订单状态", "alpha beta gamma"),
    )
]
_SIGNS = [bytes([byte]) for byte in b" \t\n\r\x0b\0\x01\x1c\x7f\x80\xe2\xe3\xe9\xea\xff\"'\\/:=#(-_.,[]|&"]
_RUNS = [b"0", b"7", b"a", b"f", b"Z", b"_", b"-", b" ", b";", b"\n"]
_RUN_LENGTHS = [*range(1, 17), *range(38, 43), *range(58, 63), *range(398, 403)]
_COUNTS = (0, 1, 2, 3, 5, 8, 24, 25, 33, 63, 64, 65, 170, 199, 200, 350, 398, 399, 400, 401, 900)
_ALPHABETS = ("ab ", "aé .", "abcdefghij", "a中 ", "a😀\0中", "".join(map(chr, range(0x800, 0x1000))))


def nearly_noise(chance):
    pieces = (_piece(chance) for _ in range(chance.choice((1, 2, 3, 6, 20, 80))))
    return b"".join(piece + chance.choice((b"", b" ", b" ", chance.choice(_SIGNS))) for piece in pieces)


def _piece(chance):
    number = b"%d" % chance.randrange(10 ** chance.randint(1, 5)) + chance.choice((b"", b"", b".5"))
    gap = bytes(chance.choices(b" :=#\"'(-", k=chance.randint(0, 5)))
    unit = chance.choice((b"", b" ")) + chance.choice(noise.TIME_UNITS + noise.UNSPACED_TIME_UNITS)
    named = chance.choice(noise.NOISY_NAMES) + gap + number
    piece = chance.choices((chance.choice(NOISE), number + unit, named), (6, 1, 1))[0]
    for _ in range(chance.choice((0, 0, 1, 1, 2, 3))):
        at, run = chance.randint(0, len(piece)), chance.choice(_RUNS) * chance.choice(_RUN_LENGTHS)
        put = chance.choice((b"", run, run[:1], chance.choice(_SIGNS), chance.choice(NOISE)))
        piece = piece[:at] + put + piece[at + chance.choice((0, 0, 1, 1, 4)) :]
    return piece


def _text(chance):
    """Or else so many short words or lines, to fill whatever is sized for them."""
    if chance.random() < 0.6:
        return nearly_noise(chance)
    gaps = chance.choice(([b" "], [b"\n"], [b" ", b" ", b" ", b'"'], _SIGNS))
    letters, length = chance.choice((b"ab1", b"Aabcdefg", range(128, 256))), chance.choice((1, 1, 2, 9))
    words = (bytes(chance.choices(letters, k=length)) for _ in range(chance.choice(_COUNTS)))
    return b"".join(chance.choice(gaps) + word for word in words)[chance.randint(0, 1) :]


def _characters(chance, counts=_COUNTS):
    return "".join(chance.choices(chance.choice(_ALPHABETS), k=chance.choice(counts)))


def _chant(chance):
    unit = _characters(chance, (1, 3, 10, 24, 599, 600, 601))
    return _characters(chance) + unit * chance.choice((0, 1, 2, 3, 12)) + _characters(chance, (0, 0, 1, 50))


ARGUMENTS = {
    noise.denoise: lambda chance: [nearly_noise(chance)],
    noise.without_places: lambda chance: [nearly_noise(chance)],
    marks.line_marks: lambda chance: [_text(chance)],
    marks.word_marks: lambda chance: [_text(chance)],
    marks.unseen: lambda chance: [_characters(chance), _characters(chance)],
    marks.shared_marks: lambda chance: [_characters(chance), _characters(chance)],
    sketch.sketch_call: lambda chance: [chance.randrange(2**16), _text(chance)],
    sketch.sketch_result: lambda chance: [chance.randrange(2**16), _text(chance), _text(chance)],
    speech.recurring_spans: lambda chance: [_chant(chance)],
    speech.most_recurrences: lambda chance: [_chant(chance).encode()],
}
