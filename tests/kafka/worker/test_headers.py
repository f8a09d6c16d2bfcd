import pytest

from spiralwatch.kafka.worker import headers
from tests.kafka.worker.records import record


def test_headers_are_readable_text_and_read_back():
    origin = headers.origin_header(record(b"", topic="agent.tool-actions", partition=3, offset=77))
    written = [("traceparent", b"00"), origin, headers.source_header((12, 1)), headers.offset_header(0)]
    assert written[1:] == [
        ("spiralwatch-origin", b"agent.tool-actions:3:77"),
        ("spiralwatch-source", b"12:1"),
        ("spiralwatch-offset", b"0"),
    ]
    assert headers.read_origin(written) == ("agent.tool-actions:3", 77)
    assert headers.read_source(written) == (12, 1)
    assert headers.read_offset(written) == 0


@pytest.mark.parametrize("value", [None, b"", b"\xff", b"t:0:-1", b"t:0:" + b"9" * 30, b"t" * 300 + b":0:1"])
def test_a_malformed_header_says_nothing(value):
    given = [(name, value) for name in (headers.ORIGIN, headers.SOURCE, headers.OFFSET)]
    assert headers.read_origin(given) is headers.read_source(given) is headers.read_offset(given) is None
