"""A session's page, in a real browser: the answers, what is said of them, and its story."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.console.browsing import MARKUP, answer_as, button, fits_the_phone, refresh, sign_in, visit
from tests.server.events import ending, failing, healthy, reaching_a_checkpoint, skipping_a_checkpoint
from tests.server.groups import ring
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import metric_in


def story(page):
    return page.locator(".history > li")


def outcome(page):
    return page.locator(".outcome")


def hold_answers(page):
    """The list fills with the requests that the network is holding up."""
    held = []
    page.route("**/control", lambda route: held.append(route))
    return held


def next_held(page, held):
    wait_until(lambda: page.evaluate("1") and held, "an answer to be sent")  # evaluating lets routes run
    return held.pop(0)


def call_it_false(page, opener, note=""):
    opener.click()
    page.get_by_label("Why was it false?").fill(note)
    page.locator("dialog .primary").click()
    expect(page.get_by_role("heading", name="Mute alerts like this one?")).to_be_visible()


def test_with_no_tokens_the_story_says_who_answered_why_and_when(page, open_server, name):
    open_server.send(failing(name, 5) + healthy(name, 8, first=6) + failing(name, 5, first=20, args="ls"))
    page.goto(f"{open_server.url}/?q={name}")
    expect(page.locator(".rows time")).to_contain_text("arrived")
    page.get_by_role("link", name=name).click()
    page.get_by_label("Note").fill(MARKUP)
    button(page, "Halt").click()
    page.get_by_label("Your name").fill("night shift")
    page.keyboard.press("Enter")
    expect(story(page).first).to_contain_text(re.compile(f"Halt by night shift.*{re.escape(MARKUP)}"))

    page.reload()
    button(page, "Continue").click()
    expect(story(page).first).to_contain_text("Continue by night shift")
    expect(story(page).first.locator("blockquote")).to_have_count(0)
    open_server.send(ending(name))
    titles = [
        "Session ended",
        "Continue by",
        "Closed by an operator",
        "Halt by",
        "Warning",
        "Recovered",
        "Warning",
    ]
    expect(story(page).locator("b")).to_have_text([re.compile(f"^{title}") for title in titles])
    expect(story(page).locator("time")).to_have_count(len(titles))
    expect(story(page).last.locator("time")).to_contain_text("arrived")


def test_a_double_click_approves_one_stage_and_the_other_answers_do_not_pass_for_approval(
    page, open_server, name
):
    answer_as(page, "on-call")
    _, stage = events = reaching_a_checkpoint(name)
    open_server.send([*events, stage | {"stage": "3"}])
    visit(page, open_server, name)
    first, second = (button(page, f"Approve stage {number}") for number in "13")
    expect(page.get_by_text("None of the answers below approves a stage.")).to_be_visible()
    expect(first).to_be_enabled()
    place = second.bounding_box()
    assert place["y"] < button(page, "Continue").bounding_box()["y"]

    first.click()
    expect(first).to_have_count(0)
    page.mouse.down(click_count=2)  # the slow second half
    page.mouse.up(click_count=2)
    page.keyboard.press("Enter")
    assert second.bounding_box() == place
    assert open_server.status(name)["waiting"] == ["3"]

    second.dblclick()
    expect(outcome(page)).to_have_text("Applied approve.")
    expect(second).to_have_count(0)
    expect(outcome(page)).to_be_focused()
    expect(story(page).filter(has_text="Approve by")).to_have_count(2)
    expect(story(page).filter(has_text="refused")).to_have_count(0)


def test_a_halt_waits_its_turn_and_what_is_said_of_it_stays_true(page, open_server, name):
    answer_as(page, "on-call")
    open_server.send(failing(name, 5))
    visit(page, open_server, name)
    held = hold_answers(page)
    button(page, "Continue").click()
    button(page, "Halt").click()
    expect(outcome(page)).to_contain_text("Halt goes as soon as the answer before it has.")
    next_held(page, held).continue_()

    halt = next_held(page, held)
    late = halt.request.post_data_json
    halt.abort()
    expect(outcome(page)).to_contain_text("Halt was not confirmed")
    for _ in range(2):  # as after Send again
        open_server.control(name, **late)
    refresh(page)
    expect(outcome(page)).to_have_text("Applied halt.")
    assert [answer["details"]["command"] for answer in open_server.answers(name)] == ["continue", "halt"]

    open_server.control(name, "continue")
    refresh(page)
    expect(outcome(page)).to_be_empty()


def test_level_5_says_stopped_only_of_an_agent_that_is(page, server, name):
    page.goto(server.url)
    sign_in(page)
    for agent, words in [("any", "Advised to stop"), ("bound", "Stopped"), ("watched", "Would be advised")]:
        server.send(failing(name + agent, 20, agent=agent))
        visit(page, server, name + agent)
        expect(page.locator(".card", has_text="Level")).to_contain_text(f"5 · {words}")


def test_a_false_alarm_gives_back_the_level_and_the_waste_and_offers_a_mute(page, open_server, name):
    def wasted():
        return metric_in(open_server.request("/metrics").text, "spiralwatch_history_cost_usd", agent=name)

    answer_as(page, "on-call")
    command = 'poll --queue "night builds" --token=hunter2hunter2 ' + "--verbose " * 3 + "-x " * 40
    own = {"agent": name, "labels": {"team": "search"}, "args": {"command": command}, "cost_usd": 0.5}
    open_server.send(failing(name, 12, **own))
    wait_until(lambda: wasted() == 6, "the waste to be counted")
    visit(page, open_server, name)
    call_it_false(page, button(page, "False alarm"), "It polls a queue.")
    assert open_server.status(name)["level"] == 0
    wait_until(lambda: wasted() == 0, "the waste to be taken back")

    filled = {"Agent": name, "Label": "team=search", "Pattern": "REPEATED_ACTION", "Tool": "bash"}
    for label, value in filled.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
    text = page.get_by_label("Command text").input_value()
    assert len(text) > 20
    assert text in command
    assert fits_the_phone(page)
    page.get_by_label("Reason").fill("Polling")
    page.keyboard.press("Enter")
    expect(outcome(page)).to_contain_text("Muted.")
    expect(story(page).first).to_contain_text(re.compile("False alarm by on-call.*It polls a queue."))
    expect(button(page, "False alarm")).to_be_focused()
    assert open_server.send(failing(name, 6, first=13, **own))["warning"] is None
    assert open_server.send(failing(name, 6, first=19, **own | {"args": "other"}))["warning"]


def test_past_episodes_of_an_ended_session_and_of_a_group_can_be_called_false(page, open_server, name):
    def marks(session_id):
        episodes = open_server.request(f"/v1/episodes?session_id={session_id}").json["episodes"]
        return [one["false_alarm"] and one["false_alarm"]["note"] for one in episodes]

    answer_as(page, "on-call")
    events = failing(name, 5) + healthy(name, 8, first=6) + failing(name, 5, first=20, args="ls")
    open_server.send(events + ending(name))
    visit(page, open_server, name)
    call_it_false(page, page.locator(".episodes button").last, "the earlier")
    button(page, "No mute").click()
    expect(page.locator(".episodes .badge")).to_have_text(["Ended while looping", "False alarm"])
    assert (marks(name), open_server.status(name)["phase"]) == ([None, "the earlier"], "ended")

    group = f"spiralwatch:group:{name}"
    open_server.send(ring(name, [f"{name}-{n}" for n in range(3)]))
    open_server.control(group, "skip")
    visit(page, open_server, group)
    call_it_false(page, page.locator(".episodes button"), "a relay")
    expect(page.get_by_label("Pattern")).to_have_value("MESSAGE_RING")
    assert marks(group) == ["a relay"]

    others = open_server.alerts(f"session_id={name}")[0]["episode_id"]
    for episode_id in ("mistyped", others):
        body = {"command": "false_alarm", "episode_id": episode_id}
        assert open_server.request(f"/v1/sessions/{group}/control", body).status == 404


def test_a_false_alarm_is_about_the_alert_on_show_and_never_an_earlier_loop(page, open_server, name):
    answer_as(page, "on-call")
    start, stage = skipping_a_checkpoint(name)
    open_server.send([start, *failing(name, 7), *healthy(name, 8, first=20), stage])
    open_server.control(name, "continue")
    visit(page, open_server, name)
    button(page, "False alarm").click()
    expect(page.locator("dialog .subject")).to_contain_text("Checkpoint skipped")
    page.locator("dialog .primary").click()
    expect(page.get_by_label("Pattern")).to_have_value("CHECKPOINT_SKIPPED")
    button(page, "No mute").click()
    expect(story(page).first).to_contain_text("False alarm")

    button(page, "False alarm").click()
    expect(outcome(page)).to_contain_text("taken back already")
    [loop] = open_server.request(f"/v1/episodes?session_id={name}").json["episodes"]
    assert (loop["wasted"]["steps"], loop["false_alarm"]) == (7, None)

    page.locator(".episodes button").click()
    expect(page.locator("dialog .subject")).to_contain_text("Repeated action")


def test_a_false_alarm_is_not_sent_for_a_loop_that_began_behind_its_dialog(page, open_server, name):
    answer_as(page, "on-call")
    open_server.send(skipping_a_checkpoint(name))
    open_server.control(name, "continue")
    visit(page, open_server, name)
    button(page, "False alarm").click()
    open_server.send(failing(name, 5))
    refresh(page)
    expect(page.locator(".finding h3").first).to_contain_text("Repeated action")
    page.locator("dialog .primary").click()
    expect(outcome(page)).to_contain_text("alerts have changed meanwhile")


def test_an_expired_session_keeps_its_story(page, tmp_path):
    answer_as(page, "on-call")
    with Server(tmp_path, "--idle-timeout=1", "--keep-signals=1") as server:
        server.send(failing("gone", 5, agent="coder", cost_usd=0.1) + ending("gone"))
        wait_until(lambda: server.status("gone")["phase"] == "unknown" and not server.alerts(), "its expiry")
        visit(page, server, "gone")
        expect(page.locator(".title .badge")).to_have_text("Expired")
        expect(story(page)).to_contain_text(["Wasted: 5 steps, $0.50", "Warning: Repeated action"])
        call_it_false(page, button(page, "False alarm"), "long ago")
        expect(story(page).first).to_contain_text("long ago")
        expect(page.locator(".episodes .badge")).to_have_text("False alarm")


def test_commands_and_results_are_shown_as_they_were_written(page, open_server, name):
    call = {"args": "echo `date` \u202egnp.exe", "result": "\x1b[1;31merror\x1b[0m: no\x07 rule"}
    open_server.send(failing(name, 5, **call))
    page.goto(f"{open_server.url}/?q={name}")
    expect(page.locator(".summary")).to_contain_text(r"echo `date` \u202egnp.exe")
    page.get_by_role("link", name=name).click()
    expect(page.locator(".steps code")).to_have_text(r"bash echo `date` \u202egnp.exe")
    expect(page.locator(".steps .result")).to_have_text(r"error: no\u0007 rule")
    assert not {"\x1b", "\u202e"} & set(page.content())


def test_an_address_typed_by_hand_finds_its_session(page, open_server):
    open_server.send(failing("100%", 5) + failing("a/b", 5) + failing("50% é", 5))
    for typed, name in [("100%", "100%"), ("a/b", "a/b"), ("a%2Fb/", "a/b"), ("50% é", "50% é")]:
        page.goto(f"{open_server.url}/console/sessions/{typed}")
        expect(page.locator(".title > *")).to_have_text([name, "Warning"])
    page.goto(f"{open_server.url}/console/sessions/")
    expect(page.get_by_role("heading", name="Sessions")).to_be_visible()


def test_tabs_share_a_token_and_a_huge_one_locks_nobody_out(page, server):
    page.goto(server.url)
    sign_in(page, "x" * 8192)
    expect(page.get_by_text("does not know that token")).to_be_visible()
    sign_in(page)
    expect(page.locator("#connection")).to_have_text("Live")

    other = page.context.new_page()
    other.goto(f"{server.url}/console/mutes")
    expect(other.locator("#connection")).to_have_text("Live")
    assert other.evaluate("localStorage.length") == 0
    button(other, "Sign out").click()
    for tab in (page, other):
        expect(tab.get_by_label("Operator token")).to_be_visible()
        assert tab.evaluate("sessionStorage.getItem('token')") is None


@pytest.mark.parametrize("path", ["/?q={name}", "/console/sessions/{name}"])
def test_on_a_phone_no_amount_or_name_breaks_and_the_cost_comes_first(page, open_server, name, path):
    answer_as(page, "somebody with a long name")
    open_server.send(failing(name, 12, tokens=123_456_789, cost_usd=98_765.43, agent="release-manager"))
    page.goto(open_server.url + path.format(name=name))
    cost = page.locator(".figure", has_text="$1,185,185.16")
    expect(cost).to_be_in_viewport()
    broken = """all => all.filter((one) => {
        const range = document.createRange();
        range.selectNodeContents(one);
        return range.getClientRects().length > 1 || one.scrollWidth > one.parentElement.clientWidth;
    }).map((one) => one.textContent)"""
    assert page.locator(".figure :is(b, dd), .amount, nav a, #connection").evaluate_all(broken) == []
    assert page.locator(".brand").bounding_box()["height"] < 30
    assert fits_the_phone(page)
