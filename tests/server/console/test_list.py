"""The list of sessions: its search, filters and pages, by the route and in a real browser."""

import sqlite3
from random import Random
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.model.codec import parse_event
from spiralwatch.server import catalogue
from spiralwatch.server.migrations import MIGRATIONS
from tests.server.console.browsing import answer_as, button, refresh
from tests.server.events import ending, failing, healthy, reaching_a_checkpoint
from tests.support.servers import Server

STUCK = [f"job-{number:04}" for number in range(4998)]
EVERYONE = sorted([*STUCK, "just-halted", "needs-approval"])
TEAMS = ("payments", "search", "pay")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """5,000 sessions that need a person, one that works and one that has ended."""
    folder = tmp_path_factory.mktemp("crowd")
    (policy := folder / "policy.toml").write_text("[profiles.default]\nmax_cost_usd = 0.5\n")
    with Server(folder, f"--policy={policy}") as server:  # where one call opens an episode
        calls = [
            failing(name, agent=f"agent-{n % 7}", cost_usd=1 + n % 97, labels={"team": TEAMS[n % 3]})[0]
            for n, name in enumerate(STUCK)
        ]
        assert server.request("/v1/events", calls).json["accepted"] == len(STUCK)
        server.send([*failing("just-halted", 5), *reaching_a_checkpoint("needs-approval"), *healthy("busy")])
        server.send(healthy("done") + ending("done"))
        server.control("just-halted", "halt")
        yield server


def listing(server, **query):
    return server.request(f"/v1/sessions?{urlencode(query)}").json


def ids(server, **query):
    return [session["session_id"] for session in listing(server, **query)["sessions"]]


def rows(page):
    return page.get_by_role("list", name="Sessions").locator("a.session")


def test_paging_reaches_each_of_5000_once_though_they_move_meanwhile(page, crowd):
    page.goto(f"{crowd.url}/?limit=250")
    # In one go, or a refresh could come between the two.
    read_and_turn = """() => {
        const names = [...document.querySelectorAll(".rows a.session")].map((one) => one.textContent);
        document.querySelector("[rel=next]")?.click();
        return names;
    }"""
    seen = []
    for first in range(1, 5000, 250):
        expect(page.locator(".extent")).to_contain_text(f"{first:,}–{first + 249:,} of 5,000 sessions")
        seen += page.evaluate(read_and_turn)
        if first == 501:  # One that has been shown drops to the end, and one that has not climbs to the top.
            expect(page.locator(".extent")).to_contain_text("751–")
            crowd.control(seen[0], "halt")
            crowd.send(failing(STUCK[0], 12, first=2))
    assert sorted(seen) == EVERYONE
    expect(page.get_by_text("Next page")).to_have_count(0)
    crowd.control(seen[0], "continue")
    crowd.send(failing(seen[0], first=2, cost_usd=5))

    page.get_by_text("Previous").click()
    expect(page.locator(".extent")).to_contain_text("4,501–4,750")


def test_any_of_5000_is_reached_by_search_or_by_a_tile(page, crowd):
    page.goto(crowd.url)
    expect(page.locator(".extent")).to_contain_text("1–100 of 5,000")
    for name in ["just-halted", "needs-approval", *Random(1).sample(STUCK, 4)]:
        page.keyboard.press("/") if name == "just-halted" else page.keyboard.press("Control+a")
        page.keyboard.insert_text(name.upper())
        page.keyboard.press("Enter")
        expect(rows(page)).to_have_text([name])
    page.reload()
    expect(rows(page)).to_have_text([name])

    page.get_by_role("link", name="Clear filters").click()
    for tile, name in [("Halted or held", "just-halted"), ("Need approval", "needs-approval")]:
        page.get_by_role("link", name=tile).click()
        expect(rows(page)).to_have_text([name])
    page.go_back()
    expect(rows(page)).to_have_text(["just-halted"])

    page.get_by_role("link", name="Clear filters").click()
    page.get_by_role("searchbox").fill("done")
    page.get_by_role("link", name="Look among working and finished").click()
    expect(rows(page)).to_have_text(["done"])
    expect(page.locator(".rows > li")).to_contain_text("Finished after 2 events")
    page.goto(f"{crowd.url}/?phase=ended")
    page.get_by_role("link", name="Need approval 1").click()
    expect(rows(page)).to_have_text(["needs-approval"])


def test_the_way_back_keeps_the_filters_and_the_place(page, crowd):
    page.goto(crowd.url)
    page.get_by_label("Label", exact=True).select_option("team=search")
    page.get_by_label("Agent", exact=True).select_option("agent-3")
    expect(page.locator(".extent")).to_contain_text("of 238 sessions")
    filtered, row = page.url, rows(page).nth(40)
    row.scroll_into_view_if_needed()
    name, place = row.text_content(), row.bounding_box()["y"]
    for go_back in (page.go_back, page.get_by_role("link", name="All sessions").click):
        row.click()
        expect(page.locator(".title h1")).to_have_text(name)
        go_back()
        expect(row).to_be_focused()
        assert (page.url, row.bounding_box()["y"]) == (filtered, pytest.approx(place, abs=1))


def test_a_refresh_eats_no_click_and_an_answer_keeps_the_focus(page, open_server, name):
    answer_as(page, "on-call")
    open_server.send(failing(f"{name}-a", 6, agent=name) + failing(f"{name}-b", 5, agent=name))
    page.goto(f"{open_server.url}/?agent={name}")
    rows(page).first.hover()
    page.mouse.down()
    open_server.send(failing(f"{name}-b", 12, first=6))  # which puts it on top
    with page.expect_response(lambda answer: '"critical":1' in answer.text()):
        refresh(page)
    page.mouse.up()
    expect(page.locator(".title h1")).to_have_text(f"{name}-a")

    button(page, "Halt").press("Enter")
    expect(page.locator(".title")).to_contain_text("Halted")
    expect(button(page, "Halt")).to_be_focused()


def test_filters_narrow_the_rows_and_the_totals_alike(crowd):
    usual = listing(crowd)
    assert (len(usual["sessions"]), usual["counts"]["total"]) == (200, 5000)
    assert ids(crowd, q="") == ids(crowd, phase="all") == ids(crowd, q="JOB-") == ids(crowd)

    chosen = [n for n in range(len(STUCK)) if n % 3 == 2 and n % 7 == 5]
    narrow = listing(crowd, label="team=pay", agent="agent-5", limit=1000)
    assert sorted(one["session_id"] for one in narrow["sessions"]) == [STUCK[n] for n in chosen]
    assert (narrow["counts"]["total"], narrow["next"]) == (len(chosen), None)
    assert narrow["wasted"]["cost_usd"] == sum(1 + n % 97 for n in chosen)

    assert listing(crowd, phase="all")["counts"]["total"] == 5002
    for phase, name in [("ended", "done"), ("working", "busy"), ("awaiting_approval", "needs-approval")]:
        assert (ids(crowd, phase=phase), listing(crowd, phase=phase)["counts"]["total"]) == ([name], 1)


def test_a_cursor_that_another_server_gave_goes_by_its_count(crowd):
    second = listing(crowd, limit=3, after=f"3-{'0' * 16}")
    third = ids(crowd, limit=3, after=second["next"])
    assert [one["session_id"] for one in second["sessions"]] + third == ids(crowd, limit=9)[3:]


def test_no_character_of_a_search_is_special(open_server, name):
    odd = ["100%", "a_b", "a*b", "a?b", "[ab]", "Élan", "it's", "a\\b", "a\0z"]
    for text in [*odd, "100", "axb"]:
        open_server.send(failing(f"{name} {text}", 5, agent=f"{name}-bot", labels={"Squad": "Red"}))
    for text in odd:
        assert ids(open_server, q=f"{name} {text}".swapcase()) == [f"{name} {text}"]
    for part in ("-BOT", "squad=red", "repeated action", "REPEATED_A", "failed in the same way"):
        assert len(ids(open_server, q=part, agent=f"{name}-bot")) == len(odd) + 2


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("label=team", "NAME=VALUE"),
        ("label=a=b&label=c=d", "only one"),
        ("phase=stuck", "'looping'"),
        ("limit=1001", "1000"),
        ("after=7", "after"),
        (f"q={'x' * 513}", "512"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_query_is_refused_with_its_cause(open_server, query, cause):
    reply = open_server.request(f"/v1/sessions?{query}")
    assert (reply.status, cause in reply.json["error"]) == (400, True)


def test_the_migration_enters_stored_sessions_as_the_server_would():
    own = {"agent": "Coder", "labels": {"Team": "Élan", "b": "c"}, "time": "2026-01-05T09:00:00Z"}
    events = [*failing("Loop", 5, **own), *healthy("busy", **own), *healthy("done"), *ending("done", **own)]
    fleet = InMemorySessions(engine := Engine())
    verdicts = {event["session_id"]: fleet.apply(parse_event(event)) for event in events}
    statuses = [engine.status(fleet.open(name), verdict) for name, verdict in verdicts.items()]
    old, new = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
    old.executescript("".join(MIGRATIONS[:4]))
    new.executescript("".join(MIGRATIONS))
    for status in statuses:
        old.execute("INSERT INTO statuses VALUES (?, ?)", (status.session_id, status.model_dump_json()))
        catalogue.enter(new, status)
    listed = ("Loop", "Coder", '["REPEATED_ACTION"]', 111, 0, 1, 0, 0, 0, 5, 0, 0, 0)
    old.execute(f"INSERT INTO listed VALUES ({', '.join('?' * len(listed))})", listed)
    old.executescript("".join(MIGRATIONS[4:]))
    for query in ("SELECT * FROM catalogue", "SELECT * FROM totals"):
        assert old.execute(query).fetchall() == new.execute(query).fetchall()
    old.close()
    new.close()
