import csv
import io

import pytest

from spiralwatch.text.spreadsheet import csv_of, unmarked


def cell(value):
    [_, [written, _]] = csv.reader(io.StringIO(csv_of(["one", "other"], [[value, 1]])))
    return written


FORMULAS = [
    "=1+1",
    "+1",
    "-x",
    "@SUM(A1)",
    "  =1",
    "\u00a0=1",
    "\u3000@a",
    "\u200b=1",
    "＝1",
    "＋1",
    "－1",
    "＠a",
]
VALUES = [
    "007",
    "12e2",
    "3-1",
    "2026-03-01",
    "2026-03-01T09:00Z",
    "SEPT2",
    "1 March",
    "9:30 pm",
    "50%",
    "TRUE",
]


@pytest.mark.parametrize("text", [*FORMULAS, *VALUES, "#N/A", "'quoted"])
def test_what_a_spreadsheet_would_convert_is_marked_as_text(text):
    assert cell(text) == f"'{text}"
    assert unmarked(cell(text)) == text


@pytest.mark.parametrize("text", ["coder", "run-42", "v2", "may", 'a, "b"', "a=b", "نیم\u200cفاصله", "a;'b"])
def test_other_text_is_left_alone(text):
    assert cell(text) == unmarked(text) == text


def test_no_formula_follows_a_control_or_a_semicolon():
    assert [cell(text) for text in ("\t=1", "\r=1", "a\n=1", "\x1b[31m")] == [
        r"'\t=1",
        r"'\r=1",
        r"a\n=1",
        r"\x1b[31m",
    ]
    assert cell("a;=1") == "a;'=1"
    assert unmarked("a;'=1") == "a;=1"


def test_an_apostrophe_that_is_no_mark_stays():
    assert unmarked("'tis") == "'tis"


def test_numbers_are_plain():
    assert [cell(number) for number in (1200, 10.0, 0.000001, 0.1 + 0.2, 0.0, None)] == [
        "1200",
        "10",
        "0.000001",
        "0.3",
        "0",
        "",
    ]
