"""The pages Insights and Mutes, in a real browser."""

import csv
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.server.console.browsing import MARKUP, answer_as, button, fits_the_phone, refresh, sign_in, visit
from tests.server.events import failing, healthy
from tests.support import known_waste
from tests.support.servers import Server
from tests.support.tools import wait_until

TOTAL = f"${known_waste.COST_USD:,.2f}"


def total(page):
    return page.locator("tfoot [data-heading=Cost]").first


def assert_the_known_waste(page, server):
    def is_counted():
        report = server.request("/v1/report?by=agent").json
        return known_waste.amounts(report["rows"]) == known_waste.expected("agent")

    wait_until(is_counted, "the fleet's waste to be in the history")
    page.goto(f"{server.url}/console/insights?by=label:team")
    expect(total(page)).to_contain_text(TOTAL)
    for team, amounts in known_waste.expected("label:team").items():
        if amounts["cost_usd"]:
            cell = page.locator(f'tr[data-group="{team}"] [data-heading=Cost]')
            expect(cell).to_have_text(f"${amounts['cost_usd']:,.2f}")


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def test_insights_has_the_known_waste_before_and_after_a_restart(page, tmp_path):
    with Server(tmp_path, tokens=True) as server:
        server.send(known_waste.events(datetime.now(UTC) - timedelta(days=2)))
        page.goto(server.url)
        sign_in(page)
        assert_the_known_waste(page, server)
        server.kill()
        server.start()
        assert_the_known_waste(page, server)
        assert page.locator(".over-time .fill").first.bounding_box()["height"] > 50  # so it has its styles
        assert fits_the_phone(page)

        page.get_by_label("Grouping").select_option("tool")
        expect(page.get_by_role("heading", name="By tool", exact=True)).to_be_visible()
        rows = list(csv.DictReader(download(page, "Download CSV").splitlines()))
        assert {row["group"]: int(row["steps"]) for row in rows} == {
            tool: amounts["steps"] for tool, amounts in known_waste.expected("tool").items()
        }
        assert TOTAL in download(page, "Download HTML")

        page.get_by_label("Grouping").select_option("cause")
        page.locator("tr", has_text="403 forbidden").get_by_role("button").click()
        expect(page.locator("dialog a.session")).to_have_text(["priced"])  # and neither false alarm
        page.locator("dialog a.session").click()
        expect(page.locator(".title h1")).to_have_text("priced")
        page.go_back()
        expect(page.locator("dialog a.session")).to_have_text(["priced"])
        page.keyboard.press("Escape")

        page.get_by_label("Period").select_option("24h")
        expect(page.locator(".report .nothing")).to_be_visible()
        server.send(failing("marked-up", 5, agent=MARKUP))
        page.get_by_label("Grouping").select_option("agent")
        expect(page.locator("tbody th")).to_have_text([MARKUP])

        agent, amounts = next(iter(known_waste.expected("agent").items()))
        page.goto(f"{server.url}/console/insights?agent={agent}&until=1d")
        [row] = csv.DictReader(download(page, "Download CSV").splitlines())
        assert (row["group"], int(row["steps"])) == (agent, amounts["steps"])


def test_the_same_on_kafka_where_a_halt_can_wait_for_a_worker(page, deployment, tmp_path):
    answer_as(page, "on-call")
    settings = deployment.settings
    flags = (f"--broker={settings.broker}", f"--namespace={settings.namespace}", f"--db={tmp_path}/kept.db")
    with Server(tmp_path, *flags) as server:
        server.request("/v1/events", healthy("bystander") + known_waste.events())
        visit(page, server, "bystander")
        button(page, "Halt").click()
        expect(page.locator(".outcome")).to_contain_text("no worker has applied it yet")
        deployment.launch()
        expect(page.locator(".outcome")).to_have_text("Applied halt.")

        assert_the_known_waste(page, server)
        server.kill()
        server.start()
        assert_the_known_waste(page, server)


def test_insights_asks_for_one_grouping_and_keeps_its_pace_after_an_error(page, open_server):
    page.clock.install()
    page.add_init_script("""
        const real = fetch;
        window.reports = [];
        window.fetch = (path, options) => path.startsWith("/v1/report")
          ? (reports.push(path), Promise.reject(new TypeError())) : real(path, options);
    """)
    page.goto(f"{open_server.url}/console/insights")
    expect(page.locator("#connection")).to_have_text("Offline")
    page.clock.run_for(10_000)
    [asked] = page.evaluate("reports")
    assert "brief=true" in asked
    page.clock.run_for(21_000)
    assert len(page.evaluate("reports")) == 2


def test_mutes_are_added_and_lifted_beside_the_policy_and_its_history(page, open_server):
    page.goto(f"{open_server.url}/console/mutes")
    expect(page.locator(".card", has_text="Policy in force")).to_contain_text("file that it was started with")
    button(page, "Add a mute").click()
    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_label("Your name").fill("night shift")
    page.keyboard.press("Enter")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("a mute needs an agent")
    page.get_by_label("Label", exact=True).fill("query=a=b")
    page.get_by_label("Ends").select_option(label="In a day")
    page.locator("dialog .primary").click()
    expect(page.locator(".mutes > li")).to_contain_text([MARKUP])
    [mute] = open_server.request("/v1/mutes").json["mutes"]
    lasts = datetime.fromisoformat(mute["until"]) - datetime.fromisoformat(mute["since"])
    assert (mute["labels"], mute["by"], round(lasts / timedelta(hours=1))) == (
        {"query": "a=b"},
        "night shift",
        24,
    )
    assert fits_the_phone(page)

    open_server.request("/v1/policy", {"settings": {"excerpts": False}, "by": "day shift", "note": "Quieter"})
    refresh(page)
    expect(page.locator(".card", has_text="Policy in force").locator("dd")).to_contain_text(
        ["2", "day shift"]
    )
    button(page, "Lift").click()
    page.get_by_label("Note").fill("Mended")
    page.locator("dialog .primary").click()
    expect(page.get_by_role("heading", name="Nothing is muted")).to_be_visible()
    changes = ["Mute lifted by night shift", "Policy applied by day shift", "Muted by night shift"]
    expect(page.locator(".history b")).to_have_text(changes)
    expect(page.locator(".history blockquote")).to_have_text(["Mended", "Quieter", MARKUP])
