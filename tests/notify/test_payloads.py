import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.notify.payloads import for_alertmanager, for_slack
from spiralwatch.notify.receivers import Undelivered
from tests.notify.stuck import critical, notice_of

MARKUP = "<!channel> *now* <https://example.com|here>\n\x1b[2J"


@pytest.mark.parametrize("sessions", [1, 9])
def test_agents_text_stays_text(sessions):
    long = MARKUP * 200
    notice = notice_of(*(critical(f"{n}{MARKUP}", long, agent=long, message=long) for n in range(sessions)))
    slack = for_slack(notice, "https://sw.example")
    *texts, link = (block["text"] for block in slack["blocks"])
    assert all(text["type"] == "plain_text" and len(text["text"]) <= 3000 for text in texts)
    assert "&lt;!channel&gt;" in slack["text"]
    assert "<" not in slack["text"]
    assert [link["text"].count(mark) for mark in "<|>*"] == [1, 1, 1, 0]
    labels = for_alertmanager(notice, None, 0)["labels"]
    assert labels["agent"].startswith("<!channel> *now*")
    assert all(value.isprintable() and len(value) <= 512 for value in labels.values())


def test_a_link_too_long_for_slack_is_left_out():
    slack = for_slack(notice_of(critical("語" * 512)), "https://sw.example")
    assert [len(block["text"]["text"]) <= 3000 for block in slack["blocks"]] == [True, True]


def test_the_link_encodes_the_session_id():
    posted = for_alertmanager(notice_of(critical("a/b c?é")), "https://sw.example/", 0)
    assert posted["generatorURL"] == "https://sw.example/console/sessions/a%2Fb%20c%3F%C3%A9"


@pytest.mark.parametrize(
    ("agent", "page"), [("r&d bot", "/?agent=r%26d%20bot"), (None, "/"), ("x" * 250, "/")]
)
def test_a_storm_links_to_the_list_of_its_agent(agent, page):
    storm = notice_of(*(critical(f"s{n}", agent=agent) for n in range(9)))
    assert for_alertmanager(storm, "https://sw.example", 0)["generatorURL"] == f"https://sw.example{page}"


def test_pauses_double_up_to_a_minute_and_honour_retry_after():
    assert [Undelivered("").pause(n) for n in (1, 2, 3, 9, 5000)] == [0.5, 1, 2, 60, 60]
    assert Undelivered("", retry_after=30).pause(1) == 30


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "give one of"),
        (["--webhook=http://127.0.0.1/SECRET", "--alertmanager=http://127.0.0.1"], "give one of"),
        (["--alertmanager=http://127.0.0.1", "--slack"], "with --webhook"),
        (["--webhook=127.0.0.1/SECRET"], "--webhook needs a URL"),
        (["--webhook=http://127.0.0.1:SECRET/"], "--webhook needs a URL"),
    ],
)
def test_bad_usage_is_explained_without_the_url(flags, cause):
    result = CliRunner().invoke(build_app(), ["notify", "--broker=127.0.0.1:1", *flags])
    assert result.exit_code == 2
    assert cause in result.stderr
    assert "SECRET" not in result.output
