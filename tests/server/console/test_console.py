"""The console, in a real browser."""

import json
import re
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from spiralwatch import Guard
from spiralwatch.demo import console as demo_console
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.notify.payloads import for_webhook
from tests.cli.running import spiralwatch
from tests.notify.stuck import critical, notice_of
from tests.server.console.browsing import MARKUP, answer_as, button, sign_in
from tests.server.events import failing
from tests.server.groups import chain, restarts, ring
from tests.support.hook_payloads import failed_build, hook
from tests.support.run import Run
from tests.support.secret_shapes import SECRET, SHAPES, SHOWN, leaky_sessions
from tests.support.servers import AGENT_TOKEN, Server
from tests.support.tools import wait_until
from tests.support.workers import SPIRALWATCH


def halt_a_looping_guard(page, server, name):
    """The page shows the list, and is never reloaded."""
    name = f"team/{name} <b>%41?"
    labels = {"run": "https://ci.example/1", "other": "javascript:void(0)"}
    expect(page.locator("#connection")).to_have_text("Live")
    with Guard(name, url=server.url, token=AGENT_TOKEN, labels=labels) as guard:
        guard.record_action("read", "x" * 300, "text")
        for _ in range(5):
            guard.record_action("bash", MARKUP, "error: no rule", success=False)
        expect(page.get_by_role("listitem").filter(has_text=name)).to_contain_text(MARKUP)
        page.get_by_role("link", name=name).press("Enter")

        expect(page.locator(".strip .tile")).to_have_text(list("ABBBBB"))
        expect(page.locator(".strip .failed.colour-0")).to_have_count(5)
        expect(page.locator(".steps")).to_contain_text(MARKUP)
        expect(page.locator("main script")).to_have_count(0)
        expect(page.locator(".pairs a")).to_have_text([labels["run"]])
        assert page.url == f"{server.url}/console/sessions/{quote(name, safe='')}"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        assert not guard.verdict.should_stop
        place = button(page, "Halt").bounding_box()
        button(page, "Halt").click()
        wait_until(lambda: guard.verdict.should_stop, "the halt to reach the guard")
        guard.record_action("bash", "make", "done")
        expect(page.get_by_text("1 step has arrived since the halt")).to_be_visible()
        assert button(page, "Halt").bounding_box() == place  # a second tap must not hit Accept


def approve_a_checkpoint(page, server, name):
    start = {"type": "session_start", "session_id": name, "pipeline": "literature_review"}
    server.send([start, {"type": "stage", "session_id": name, "stage": "1", "status": "completed"}])
    page.goto(server.url)
    page.get_by_role("link", name=name, exact=True).click()
    button(page, "Approve stage 1").click()
    expect(page.locator(".history")).to_contain_text("approved stage 1")
    expect(button(page, "Approve")).to_have_count(0)


def test_an_operator_signs_in_halts_and_approves(page, server, name):
    page.goto(server.url)
    sign_in(page, AGENT_TOKEN)
    expect(page.get_by_text("not an operator's token")).to_be_visible()
    sign_in(page)
    halt_a_looping_guard(page, server, name)
    approve_a_checkpoint(page, server, name)


def test_no_secret_reaches_the_page_the_routes_the_database_or_the_log(page, tmp_path):
    with Server(tmp_path) as server:
        sessions = list(leaky_sessions(SECRET))
        server.send([event for session in sessions for event in session])
        names = [session[0]["session_id"] for session in sessions]
        assert {alert["session_id"] for alert in server.alerts()} == set(names)
        answers = str([server.alerts(), *map(server.status, names)])

        page.goto(server.url)
        expect(page.locator("main")).to_contain_text(SHOWN)
        shown = page.content()
        for name in names[:: len(SHAPES) // 4]:
            page.goto(f"{server.url}/console/sessions/{name}")
            expect(page.locator(".steps")).to_contain_text(SHOWN)
            shown += page.content()
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("serve.db*")).decode(errors="replace")

    for text in (answers, shown, stored):
        assert SHOWN in text
        assert SECRET not in text
    assert SECRET not in server.log


def click_halt(page, server, name):
    page.goto(f"{server.url}/console/sessions/{name}")
    expect(page.locator(".title .badge")).to_have_text("Working")
    button(page, "Halt").click()
    expect(page.get_by_text("The agent is told to stop")).to_be_visible()


def halt_a_guard_on_the_broker(page, server, broker, name):
    with Guard(name, broker=broker) as guard:
        guard.record_action("read", "a.py", "text")
        click_halt(page, server, name)
        wait_until(lambda: guard.verdict.should_stop, "the halt to reach the guard")
        assert guard.record_action("read", "b.py", "more text").should_stop
    expect(page.locator(".title .badge")).to_have_text("Ended")


def halt_a_coding_agent(page, server, name):
    def reply_to(payload):
        done = spiralwatch("hook", "forward", "codex", f"--url={server.url}", stdin=json.dumps(payload))
        return json.loads(done.stdout)

    before_a_call = hook("PreToolUse", name, tool_name="Bash", tool_input={"command": "make"})
    assert reply_to(failed_build("codex", name)) == reply_to(before_a_call) == {}
    click_halt(page, server, name)
    # A hook that gets no answer in good time lets the agent go on.
    denial = wait_until(lambda: reply_to(before_a_call), "the hook's reply")["hookSpecificOutput"]
    assert denial["permissionDecision"] == "deny"
    assert wait_until(lambda: reply_to(failed_build("codex", name)), "the hook's reply")["continue"] is False


def halt_a_ring(page, server, name):
    """The page is at phone width, and is never reloaded."""
    room, members = f"{name} {MARKUP}", [f"{name}/{MARKUP}{n}" for n in range(3)]
    page.goto(server.url)
    server.send(ring(room, members))
    row = page.get_by_role("listitem").filter(has_text=f"Group {room}")
    expect(row).to_contain_text("3 sessions")
    row.get_by_role("link").click()

    expect(page.locator("svg.ring a.involved")).to_have_count(3)
    expect(page.locator("svg.ring .link.involved")).to_have_count(3)
    expect(page.locator(".card", has_text="Wasted by its members so far")).to_contain_text("$")
    expect(page.locator(".banner", has_text="gone round 3 sessions")).to_contain_text("Wasted in all: $")
    expect(page.locator("main script")).to_have_count(0)
    assert_legible(page)
    button(page, "Halt").click()
    expect(page.get_by_text("Every member, and any that starts later")).to_be_visible()

    page.locator("svg.ring a .name").first.click()
    expect(page.locator(".title h1")).to_have_text(members[0])
    expect(page.locator(".title")).to_contain_text("Halted")
    page.locator(".pairs").get_by_role("link", name=f"Group {room}").click()
    button(page, "Continue").click()
    expect(page.locator(".title")).to_contain_text("Working")
    wait_until(lambda: not any(server.verdict(one)["halted"] for one in members), "the halts to be lifted")


def assert_legible(page):
    """No text of a drawing leaves it or lies on another, and the page does not scroll sideways."""
    script = """() => [...document.querySelectorAll("svg text")].filter((text, _, all) => {
        const [box, frame] = [text, text.ownerSVGElement].map((one) => one.getBoundingClientRect());
        const hits = (b) => b.left < box.right && box.left < b.right
            && b.top < box.bottom && box.top < b.bottom;
        return box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1
            || all.some((other) => other !== text && hits(other.getBoundingClientRect()));
    }).map((text) => text.textContent)"""
    assert page.evaluate(script) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def open_page(page, server, session_id):
    page.goto(f"{server.url}/console/sessions/{quote(session_id, safe='')}")
    sign_in(page)


def test_an_operator_halts_a_ring(page, server, name):
    page.goto(server.url)
    sign_in(page)
    halt_a_ring(page, server, name)


@pytest.mark.parametrize("size", [9, 50])
def test_a_large_ring_is_legible_on_a_phone(page, server, name, size):
    server.send(ring(name, [f"agent-{n}-{name}" for n in range(size)], laps=2))
    open_page(page, server, f"spiralwatch:group:{name}")
    expect(page.locator("svg.ring a")).to_have_count(size)
    expect(page.locator("svg.ring .link")).to_have_count(size)
    assert_legible(page)


def test_a_deep_tree_is_drawn_and_its_leaf_leads_back(page, server, name):
    line = [f"level-{n}-{name}" for n in range(15)]
    aside = {"type": "session_start", "session_id": f"aside-{name}", "parent_session_id": line[0]}
    server.send([*chain(line), aside])
    open_page(page, server, line[-1])
    expect(page.locator(".pairs a")).to_contain_text([line[-2], f"Tree {line[0]}"])
    page.get_by_role("link", name=f"Tree {line[0]}").first.click()

    expect(page.locator("svg.tree a")).to_have_count(16)
    expect(page.locator("svg.tree a:not(.involved) title")).to_contain_text([aside["session_id"]])
    *lefts, last = page.locator("svg.tree circle").evaluate_all("all => all.map(one => one.cx.baseVal.value)")
    assert (lefts, last) == (sorted(set(lefts)), lefts[1])
    assert_legible(page)


def test_a_tasks_runs_are_drawn_and_its_alert_is_not_taken_for_a_runs_own(page, server, name):
    server.send(restarts(name, 5))
    open_page(page, server, f"spiralwatch:task:importer/{name}")
    expect(page.locator("svg.runs a.failed")).to_have_count(5)
    expect(page.locator(".steps")).to_contain_text("error: no rule")
    assert_legible(page)
    page.locator("svg.runs a").last.click()
    expect(page.get_by_role("heading", name="No alerts")).to_be_visible()
    expect(page.locator(".history a")).to_have_text(f"Task importer/{name}")


def test_a_silence_is_shown_until_the_next_event(page, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[profiles.default]\nsilent_minutes = 0.01")
    with Server(tmp_path, f"--policy={policy}") as server:
        server.send([{"type": "session_start", "session_id": "hung", "task": "Build"}, *failing("hung")])
        page.goto(server.url)
        page.get_by_role("listitem").filter(has_text="has sent nothing").get_by_role("link").click()
        expect(page.locator(".banner.quiet")).to_contain_text("Silent")
        expect(page.get_by_role("heading", name="Last steps before the silence")).to_be_visible()
        server.send([{"type": "message", "session_id": "hung", "role": "assistant", "text": "Done."}])
        expect(page.locator(".title .badge")).to_have_text(["Working"])


def test_the_same_on_kafka_with_no_token(page, deployment, name, tmp_path, monkeypatch):
    answer_as(page, "on-call")
    broker, namespace = deployment.settings.broker, deployment.settings.namespace
    with Server(tmp_path, f"--broker={broker}", f"--namespace={namespace}") as server:
        page.goto(server.url)
        expect(page.locator("#connection")).to_have_text("Delayed")
        expect(page.locator("#problem")).to_contain_text("No worker is running")
        deployment.launch()
        halt_a_looping_guard(page, server, name)
        approve_a_checkpoint(page, server, name)
        halt_a_ring(page, server, f"{name}-ring")
        monkeypatch.setenv("SPIRALWATCH_NAMESPACE", namespace)
        halt_a_guard_on_the_broker(page, server, broker, f"{name}-guard")
        halt_a_coding_agent(page, server, f"{name}-hook")
    expect(page.get_by_text("Cannot reach the server")).to_be_visible()


def test_a_halt_of_a_mistyped_id_does_nothing_and_says_so(page, server, name):
    page.goto(f"{server.url}/console/sessions/{name}")
    sign_in(page)
    button(page, "Halt").click()
    expect(page.get_by_role("status").filter(has_text="Nothing was done")).to_be_visible()
    expect(page.locator(".title .badge")).to_have_text("Unknown")


def test_the_list_filters_and_marks_what_is_only_observed(page, server, name):
    server.send(failing(name, 5, agent="watched") + failing(f"{name}-other", 5, agent=name))
    page.goto(server.url)
    sign_in(page)
    page.get_by_label("Agent", exact=True).select_option("watched")
    expect(page.get_by_role("link", name=f"{name}-other")).to_have_count(0)
    expect(page.get_by_role("listitem").filter(has_text=name)).to_contain_text("Observe only")


@pytest.mark.parametrize("path", ["/console", "/console/"])
def test_the_list_is_also_where_people_guess(page, server, name, path):
    server.send(failing(name, 5, agent=name))
    page.goto(f"{server.url}{path}?agent={name}")
    sign_in(page)
    expect(page.get_by_role("listitem").filter(has_text=name)).to_have_count(1)


def test_the_links_of_notify_lead_to_the_session(page, server, name):
    server.send(failing(name, 12, agent=name))
    page.goto(server.url)
    sign_in(page)
    for count in (1, 9):
        notice = notice_of(*(critical(name + "x" * n, agent=name) for n in range(count)))
        page.goto(for_webhook(notice, server.url)["console_url"])
        expect(page.locator("#page")).to_contain_text("Repeated action")


def test_sessions_are_listed_worst_first(server, name):
    for session, count in [("warning", 5), ("critical", 12), ("halted", 12), ("deaf", 5)]:
        server.send(failing(f"{name}/{session}", count, agent=name))
    server.control(f"{name}/halted", "halt")
    server.control(f"{name}/deaf", "halt")
    server.send(failing(f"{name}/deaf", first=6))
    held = {"session_id": f"{name}/held", "agent": name}
    server.send(held | {"type": "session_start", "pipeline": "literature_review"})
    server.send(held | {"type": "stage", "stage": "2", "status": "started"})

    def listed(query=""):
        overview = server.request(f"/v1/sessions?agent={name}{query}").json
        return [one["session_id"].split("/")[1] for one in overview["sessions"]], len(overview["lone_alerts"])

    assert listed() == (["deaf", "critical", "held", "warning", "halted"], 1)
    assert listed("&pattern=CHECKPOINT_SKIPPED") == (["held"], 1)


def test_pages_need_no_token_and_allow_no_outside_source(server):
    policy = server.request("/console/sessions/a%2Fb", token=None).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_the_demo_shows_agents_that_heed_answers(page):
    command = [*SPIRALWATCH, "demo", "--console", "--seconds=3", "--sessions=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = re.search(r"http\S+", demo.stdout.readline())[0]
            path = f"{url}v1/sessions/upgrade-deps-2"

            def tell(command):
                assert page.request.post(f"{path}/control", data={"command": command}).ok

            wait_until(lambda: page.request.get(path).json()["severity"], "the agent to get stuck")
            tell("halt")
            # Left alone, an agent whose work is accepted ends its session at its next turn.
            tell("accept")
            page.goto(url)
            expect(page.get_by_role("listitem").filter(has_text="upgrade-deps-2")).to_contain_text("Halted")
            assert page.request.get(path).json()["steps_after_halt"] <= 1  # one may have been on its way
            tell("continue")
            wait_until(lambda: not page.request.get(f"{path}/answers").json()["answers"], "its run to end")
            across = {"SILENT", "RESPAWN", "RUNAWAY_DELEGATION", "MESSAGE_RING"}
            listing = f"{url}v1/sessions"
            wait_until(
                lambda: across <= set(page.request.get(listing).json()["patterns"]), "all four patterns"
            )
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_a_halted_agent_of_the_demo_takes_no_step():
    agent = demo_console._cast(SimulatedFleet(1))["fix-bug-1"]
    run = Run()
    assert agent.next_event(run.engine.status(run.session, run.control("halt"))) is None
    assert agent.next_event(run.engine.status(run.session, run.control("continue"))).type == "session_start"


def test_a_cost_that_is_not_known_is_not_shown_as_nothing(page, tmp_path):
    with Server(tmp_path) as server:
        server.send(failing("unpriced", 5, model="made-up", input_tokens=1000))
        page.goto(server.url)
        total = page.locator(".figure", has_text="Cost wasted")
        expect(total).to_contain_text("Unknown")
        expect(page.get_by_role("listitem").filter(has_text="unpriced")).to_contain_text("cost unknown")

        server.send(failing("paid", 5, tokens=1000, cost_usd=0.1))
        expect(total).to_contain_text("≥ $0.50")
        server.send([{"type": "session_end", "session_id": "unpriced"}])
        expect(total).to_contain_text(re.compile(r"(?<!≥ )\$0\.50"))
