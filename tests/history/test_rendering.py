import csv
import io
import re
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from spiralwatch.history.rendering import MEDIA_TYPES, render
from spiralwatch.model.history import WasteReport
from tests.support.reports import HELPED, TOO_FEW, report, row

ODD = '<script>alert("1")</script>\x1b[31m\u202e&amp;'
SPELLED_OUT = r'<script>alert("1")</script>\x1b[31m\u202e&amp;'
CAUSES = report(
    row("make: no rule", example="no  rule"), row("read (no failure)", example="a.md"), by="cause"
)
ALL_ODD = report(
    row(ODD, example=f"={ODD}"),
    row("長い名前" * 30),
    by="cause",
    trouble=ODD,
    hold_outs=[HELPED.model_copy(update={"agent": ODD}), TOO_FEW],
)


def main_of(one, **options):
    return ElementTree.fromstring(re.search("<main.*</main>", render(one, "html", **options))[0])


def texts(element, path):
    return [" ".join("".join(found.itertext()).split()) for found in element.iterfind(path)]


def percent(element, name):
    return float(element.get(name).removesuffix("%"))


def test_json_has_everything_and_the_group_first():
    assert WasteReport.model_validate_json(text := render(ALL_ODD, "json")) == ALL_ODD
    assert '"rows":[{"group":' in text


def test_csv_has_a_header_and_the_rows_alone():
    assert render(report(row("=coder", recovered=None, unpriced_tokens=9)), "csv").splitlines() == [
        "group,episodes,sessions,steps,tokens,cost_usd,recovered,unpriced_tokens,still_open",
        "'=coder,3,2,40,12000,1.25,,9,0",
    ]
    cause = next(csv.DictReader(io.StringIO(render(ALL_ODD, "csv"))))
    assert (cause["example"], cause["first_seen"]) == (f"'={SPELLED_OUT}", "2026-03-10T09:30:00Z")


def test_a_table_has_causes_a_total_and_comparisons():
    text = render(CAUSES.model_copy(update={"hold_outs": [HELPED], "false_alarms": 2}), "table")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    at = lines.index("make 3 2 40 12,000 $1.25 50%")
    assert lines[at + 1 : at + 3] == ["no rule", "first seen 2026-03-10 09:30, last 2026-03-15 07:30"]
    assert {
        "Total 6 4 80 24,000 $2.50 50%",
        "Left out: 2 false alarms, except in judging whether warnings help.",
        "Recovered 71% 35% +36 pts +21 to +49",
        "Cost a session $0.21 $0.30 -$0.09 -$0.22 to +$0.04",
    } <= set(lines)


@pytest.mark.parametrize("width", [30, 56, 80, 200])
def test_a_table_fits_its_terminal_and_cuts_nothing(width):
    text = render(ALL_ODD, "table", scope=ODD, width=width)
    assert all(line.isprintable() and cell_len(line) <= width for line in text.splitlines())
    assert "長い名前" * 30 in text.replace("\n", "")
    assert "24,000" in text


@pytest.mark.parametrize(
    ("amounts", "cost", "chart"),
    [
        ({}, "$1.25", "Cost"),
        ({"cost_usd": 0.001}, "<$0.01", "Cost"),
        ({"unpriced_tokens": 100}, "$1.25+", "Cost"),
        ({"unpriced_tokens": 11_000}, "$1.25+", "Tokens"),
        ({"cost_usd": 0, "unpriced_tokens": 12_000}, "unknown", "Tokens"),
        ({"cost_usd": 0, "tokens": 0}, "unknown", "Steps"),
        ({"cost_usd": 0, "tokens": 0, "steps": 0}, "$0.00", "Episodes"),
    ],
)
def test_an_unknown_cost_never_reads_as_nothing(amounts, cost, chart):
    one = report(row("coder", **amounts))
    table, main = render(one, "table"), main_of(one)
    assert f" {cost} " in table
    assert ("is unknown" in table) == (cost in ("$1.25+", "unknown"))
    assert texts(main, ".//tr[@data-group='coder']/td[@data-heading='Cost']") == [cost]
    assert (texts(main, ".//dt")[0], texts(main, ".//h2")[0]) == (chart, f"{chart} over time")


def test_a_page_has_no_script_no_request_and_only_text_of_its_users():
    page, main = render(ALL_ODD, "html", scope=ODD), main_of(ALL_ODD, scope=ODD)
    assert not re.search(r"<script|<link|<img|src=|href=|url\(|@import| style=|[\x1b\u202e]", page)
    assert main.find(".//tr[@data-group]").get("data-group") == SPELLED_OUT
    assert texts(main, ".//code") == [f"={SPELLED_OUT}"]
    assert texts(main, ".//h3") == [SPELLED_OUT, "poller"]


def test_every_rule_of_the_style_sheet_keeps_to_the_report():
    sheet = (files("spiralwatch.history") / "report.css").read_text()
    assert sheet in render(report(), "html")
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|\([^()]*\)", "", sheet))
    selectors = [one.strip() for rule in rules if "@media" not in rule for one in rule.split(",")]
    assert {re.match(r"\S+", selector)[0] for selector in selectors} == {".report"}


def test_charts_are_drawn_to_scale():
    main = main_of(report(row("a", cost_usd=6), row("b", cost_usd=2), days=(1, 0, 3), hold_outs=[HELPED]))
    assert texts(main, ".//text[@class='tick']") == ["$0", "$2", "$4", "$6"]
    columns = main.findall(".//div[@class='over-time']//rect")
    assert [(percent(one, "x"), percent(one, "height")) for one in columns] == [(22.8, 33.33), (62.8, 100)]
    assert [percent(one, "width") for one in main.iterfind(".//ol//rect[@class='fill']")] == [75, 25]
    warned = main.find(".//li[@class='warned']//line[@class='reach']")
    assert (percent(warned, "x1"), percent(warned, "x2")) == (66, 75)
    reaches = main.findall(".//li[@class='change']//line[@class='reach']")
    assert [percent(one, "x1") < 50 < percent(one, "x2") for one in reaches] == [False, False, True]


def test_other_groupings_are_further_sections():
    two = [row("a"), row("b")]
    main = main_of(report(*two), others=[CAUSES, report(*two, by="tool"), report(row("a"), by="pattern")])
    assert texts(main, ".//h2") == ["Cost over time", "Cost by agent", "By agent", "By cause", "Cost by tool"]


def test_an_empty_report():
    shown = {form: render(report(), form) for form in MEDIA_TYPES}
    assert all("No loop was found." in shown[form] for form in ("table", "html"))
    assert len(shown["csv"].splitlines()) == 1


def test_a_row_has_its_exact_key_for_the_console():
    main = main_of(report(row("a", key='"\u202e\n&amp;'), row("(others)")))
    assert [one.get("data-key") for one in main.iterfind(".//tbody/tr")] == ['"\u202e\n&amp;', None]


def test_a_bar_of_unknown_cost_says_so():
    main = main_of(report(row("a"), row("b"), row("c", cost_usd=0, unpriced_tokens=12_000)))
    assert texts(main, ".//ol[@class='ranking']/li/span") == ["$1.25 50%", "$1.25 50%", "unknown"]


@pytest.mark.parametrize("form", MEDIA_TYPES)
def test_a_cause_with_no_error_is_reworded_only_for_people(form):
    assert ("read (looping without an error)" in render(CAUSES, form)) == (form in ("table", "html"))
