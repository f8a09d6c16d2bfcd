from concurrent.futures import ThreadPoolExecutor

from spiralwatch.model.api import session_path
from tests.server.events import ending, failing, healthy
from tests.support.servers import AGENT_TOKEN, OPERATOR_TOKEN


def report(server, name, query="", token=AGENT_TOKEN):
    return server.request(f"{session_path(name)}/report?{query}", token=token).json


def test_a_stop_outlasts_the_verdict_until_an_operator_answers(server, name):
    words = {"type": "message", "session_id": name, "role": "assistant", "text": "Hm."}
    assert not server.send([*failing(name, 20, agent="bound"), words])["should_stop"]
    assert report(server, name)["stop"]["action"] == "force_complete"
    server.control(name, "continue")
    after = report(server, name)
    assert (after["stop"], after["events"], after["spirals"][0]["cleared"]) == (None, 21, "operator")


def test_enforce_can_be_asked_for_under_advise_but_not_under_observe(server, name):
    server.send(failing(name, 20) + failing(observed := f"{name}-2", 20, agent="watched"))
    assert [bool(report(server, name, query)["stop"]) for query in ("", "enforce=true")] == [False, True]
    hidden = report(server, observed, "enforce=true")
    assert (hidden["stop"], hidden["spirals"]) == (None, [])
    assert report(server, observed, token=OPERATOR_TOKEN)["spirals"][0]["wasted"]["steps"] == 20


def test_a_wait_ends_at_a_subagents_stop_and_not_at_a_namesakes(server, name):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(report, server, name, "wait=60")
        server.send(healthy(name) + failing(f"{name}/other", 20, agent="bound"))
        assert report(server, name, "wait=0.05")["spirals"] == []
        assert not waiting.done()
        server.send(failing(f"{name}/sub", 20, agent="bound", labels={"parent": name}))
        assert waiting.result(30)["stop"]["session_id"] == f"{name}/sub"


def test_every_spiral_is_listed_with_its_whole_waste(server, name):
    server.send(failing(name, 6) + ending(name) + failing(name, 7, first=10))
    spirals = report(server, name)["spirals"]
    assert [(each["wasted"]["steps"], each["cleared"]) for each in spirals] == [(6, "ended"), (7, None)]


def test_the_waste_of_a_task_is_not_that_of_the_run_which_its_alert_names(server, name):
    for number in range(5):
        server.send(failing(last := f"{name}-{number}", task_id=name) + ending(last, outcome="failed"))
    assert [alert["group"]["kind"] for alert in server.alerts(f"session_id={last}")] == ["task"]
    assert report(server, last)["spirals"] == []


def test_a_spiral_of_its_tree_is_listed_under_the_trees_address(server, name):
    server.send(healthy(parent := name))
    for level in range(7):
        brief = {"type": "message", "role": "agent", "text": "Research the coast and report back"}
        links = {"session_id": f"{name}/{level}", "parent_session_id": parent, "labels": {"parent": name}}
        server.send([brief | links])
        parent = links["session_id"]
    [spiral] = report(server, name)["spirals"]
    assert (spiral["session_id"], spiral["patterns"]) == (f"spiralwatch:tree:{name}", ["RUNAWAY_DELEGATION"])
