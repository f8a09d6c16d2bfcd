"""`report`, and `control false_alarm`, which feeds it."""

import csv
import io
import json
import shlex
from urllib.parse import urlencode

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.model.api import Overview, SessionDetail
from tests.cli.running import loop, spiralwatch
from tests.fitting.runs import json_lines
from tests.support import known_waste
from tests.support.servers import AGENT_TOKEN, OPERATOR_TOKEN, Server

EVENTS = known_waste.events()
APP = build_app()


def run(*arguments, **environment):
    environment = {"SPIRALWATCH_TOKEN": OPERATOR_TOKEN} | environment
    return CliRunner().invoke(APP, list(map(str, arguments)), env=environment, catch_exceptions=False)


def report(*arguments, **options):
    done = run("report", *arguments, "--format=json", **options)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    (path := tmp_path_factory.mktemp("recording") / "events.jsonl").write_text(json_lines(EVENTS))
    return path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """What tests add to it is called false, or is of 2020 and so before `--since`."""
    with Server(tmp_path_factory.mktemp("server"), tokens=True) as running:
        running.send(EVENTS)
        yield running


@pytest.fixture
def untimed(tmp_path):
    (path := tmp_path / "untimed.jsonl").write_text(loop(7))
    return path


@pytest.fixture(params=["files", "server"])
def source(request, recording, server):
    return "--since=1d", recording if request.param == "files" else f"--url={server.url}"


@pytest.mark.parametrize("by", ["agent", "tool", "pattern", "label:team"])
def test_known_waste_to_the_cent(source, by):
    found = report(*source, "--by", by)
    assert known_waste.amounts(found["rows"]) == known_waste.expected(by)
    assert (found["total"]["cost_usd"], found["false_alarms"]) == (known_waste.COST_USD, 2)


def test_filters(source):
    [row] = report(*source, "--agent=coder", "--label", "team=search")["rows"]
    assert (row["group"], row["cost_usd"]) == ("coder", 0.09)
    done = run("report", *source, "--until=2h")
    assert ("No loop was found" in done.stdout, "no episode matched" in done.stderr) == (True, True)


def test_the_table_says_how_many_loops_have_no_outcome_yet(source):
    assert "Still open: 2 of 13 episodes." in run("report", *source).stdout


def test_a_page_for_a_colleague_has_the_causes_too(source, tmp_path):
    assert run("report", *source, "--label=team=search", "--output", page := tmp_path / "a.html").stdout == ""
    for part in ('data-group="scout"', "<code>error: 403 forbidden</code>", "Only team search.", "$2.40"):
        assert part in page.read_text()


@pytest.mark.parametrize("form", ["table", "csv", "html"])
def test_the_route_writes_what_the_command_does(server, form):
    chosen = {"until": "2100-01-01", "agent": "coder", "label": "team=payments", "format": form}
    written = run("report", f"--url={server.url}", *(f"--{name}={value}" for name, value in chosen.items()))
    served = server.request(f"/v1/report?{urlencode(chosen)}").text
    assert served.splitlines() == written.stdout.splitlines()
    assert ("Only agent coder and team payments." in served) == (form != "csv")


def test_a_brief_page_has_one_grouping(server):
    full, brief = (server.request(f"/v1/report?format=html&brief={one}").text for one in ("false", "true"))
    for heading in ("By cause", "Cost by tool", "Cost by pattern"):
        assert (heading in full, heading in brief) == (True, False)


def test_replay_has_the_same_totals(recording):
    total = report(recording)["total"]
    summary = run("replay", recording).stdout.splitlines()[-1]
    assert summary.startswith(f"{total['sessions'] - 1} sessions and 1 group looped")
    assert f"Wasted: {total['steps']} steps" in summary
    assert summary.endswith(f"{total['tokens']:,} tokens, at least ${known_waste.COST_USD:.2f}.")


def test_open_episodes_are_counted_in_full_by_several_processes(recording):
    found = json.loads(spiralwatch("report", recording, "--jobs=2", "--format=json").stdout)
    assert known_waste.amounts(found["rows"]) == known_waste.expected("agent")


@pytest.mark.parametrize(("flag", "fate", "steps"), [("--since", "began now", 7), ("--until", "left out", 0)])
def test_it_says_what_became_of_untimed_episodes(untimed, flag, fate, steps):
    done = run("report", untimed, flag, "7d", "--format=json")
    assert json.loads(done.stdout)["total"]["steps"] == steps
    assert "have no time (1 of 1)" in done.stderr
    assert fate in done.stderr
    assert fate in run("report", untimed, flag, "7d").stdout


def test_untimed_episodes_get_no_made_up_dates(untimed):
    found = report(untimed, "--by=cause")
    assert (found["periods"], found["rows"][0]["first_seen"]) == ([], None)


def test_files_win_over_the_variable_and_refused_input_is_told(server, monkeypatch):
    monkeypatch.setenv("SPIRALWATCH_URL", server.url)
    done = spiralwatch("report", "-", "--format=csv", stdin=loop(5, agent="=a") + "oops\n")
    assert (done.returncode, done.stdout.splitlines()[1:]) == (2, ["'=a,1,1,5,0,0,,0,1"])
    assert report("--since=1d")["total"]["cost_usd"] == known_waste.COST_USD


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--by=team"], "not agent, tool, pattern, cause or label:NAME"),
        (["--since=lately"], "--since: 'lately' is neither"),
        (["--since=7d", "--until=14d"], "--until must be later"),
        (["--label=team"], "is not NAME=VALUE"),
        (["--agent="], "--agent is empty"),
        (["--policy=policy.toml"], "--policy judges files"),
        (["--false-alarms", "--format=html"], "as csv or json"),
        (["--output=absent/a.html"], "a folder that exists"),
        (["--output=waste.XLSX"], "name a .csv"),
        (["-"], "either files or --url"),
        ([], "an operator's token"),
    ],
)
def test_bad_usage(server, arguments, cause):
    done = run("report", *arguments, "--url", server.url, SPIRALWATCH_TOKEN=AGENT_TOKEN)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_false_alarms_as_labels(source):
    rows = csv.reader(io.StringIO(run("report", *source, "--false-alarms").stdout))
    assert list(rows) == [
        ["session_id", "label", "by", "note"],
        *([name, "healthy", "on-call", "It was polling."] for name in sorted(known_waste.FALSE_ALARMS)),
    ]


def test_evaluate_needs_no_file_for_false_alarms_among_the_events(recording):
    done = run("evaluate", recording, "--format=json")
    flagged = json.loads(done.stdout)["policies"][0]["false_alarms"]
    assert {one["session_id"] for one in flagged} == set(known_waste.FALSE_ALARMS)
    assert "label 2 sessions healthy" in done.stderr


def send_long_ago(server, lines):
    return server.send([json.loads(line) | {"time": "2020-01-01T00:00:00Z"} for line in lines.splitlines()])


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_false_alarm_goes_from_the_command_to_evaluate(server, tmp_path, suffix):
    name, twice = {"csv": "007", "jsonl": "=1"}[suffix], f"twice-{suffix}"
    lines = loop(6, name, agent=suffix) + loop(6, twice, agent=suffix)
    send_long_ago(server, lines)
    for session in (name, twice):
        done = run("control", session, "false-alarm", "--note", "a, session, label, b", "--url", server.url)
        assert done.exit_code == 0, done.stderr
    send_long_ago(server, loop(6, twice))

    labels, own = tmp_path / f"false.{suffix}", tmp_path / "own.csv"
    done = run("report", "--url", server.url, "--agent", suffix, "--false-alarms", "--output", labels)
    assert f"nobody called false, such as '{twice}'" in done.stderr
    own.write_text(f"session_id,label\n{twice},spiral\n")
    (events := tmp_path / "events.jsonl").write_text(lines)
    done = run("evaluate", events, "--labels", labels, "--labels", own, "--format=json")
    flagged = json.loads(done.stdout)["policies"][0]["flagged"]
    assert {one["session_id"]: one["label"] for one in flagged} == {name: "healthy", twice: "spiral"}


def test_the_mute_that_is_offered_stops_it_recurring(server):
    odd = "it's $(a) `b`; -c"
    send_long_ago(server, loop(6, "a/b?", agent=odd, tool=odd))
    done = run("control", "a/b?", "false_alarm", "--by=me", "--note", odd, "--url", server.url)
    [line] = done.stdout.splitlines()[2:]
    assert run(*shlex.split(line)[1:]).exit_code == 0
    [mute] = server.request("/v1/mutes").json["mutes"]
    assert [mute[name] for name in ("agent", "pattern", "tool", "reason")] == [
        odd,
        "REPEATED_ACTION",
        odd,
        odd,
    ]
    assert send_long_ago(server, loop(12, "next", agent=odd, tool=odd))["warning"] is None


def test_commands_through_a_server(server):
    def control(*words):
        return run("control", *words, SPIRALWATCH_URL=server.url)

    send_long_ago(server, loop(6, "over", agent="late") + '{"type": "session_end", "session_id": "over"}')
    [episode] = server.request("/v1/episodes?session_id=over").json["episodes"]
    assert "--agent late" in control("over", "false_alarm", "--episode", episode["episode_id"]).stdout
    assert report("--url", server.url, "--agent=late")["false_alarms"] == 1
    outcomes = [
        ("over", "halt"),
        ("over", "continue"),
        ("healthy", "false_alarm"),
        ("new", "halt", "--force"),
    ]
    assert [control(*words).exit_code for words in outcomes] == [3, 0, 3, 0]
    assert control("new", "continue", "--note=mended").exit_code == 0
    assert server.answers("new")[-1]["details"]["note"] == "mended"
    assert "--agent needs --broker" in control("--agent=late", "halt").stderr


@pytest.mark.parametrize(
    ("path", "model"), [("/v1/sessions", Overview), ("/v1/sessions/nested", SessionDetail)]
)
def test_a_server_from_before_the_history_is_understood(server, path, model):
    older = {
        name: value for name, value in server.request(path).json.items() if name not in ("arrived", "next")
    }
    assert model.model_validate(older).arrived == {}


def test_it_says_what_it_wrote_and_where_to_look_next(untimed, tmp_path):
    page = tmp_path / "loops.html"
    assert run("report", untimed, "--output", page).stderr == f"Wrote {page}: 1 loop, from 7 events.\n"
    assert all(hint in run("report", untimed).stderr for hint in ("--by cause", "replay"))
    assert run("report", untimed, "--format=csv").stderr == ""


def test_an_empty_report_names_what_was_looked_at(server, tmp_path):
    (healthy := tmp_path / "healthy.jsonl").write_text(loop(1))
    assert "No loop was found. Looked at 1 event." in run("report", healthy).stdout
    assert "No loop was found in 1 event." in run("report", healthy, "--format=json").stderr
    assert "0 sessions" not in run("report", healthy, "--format=html").stdout
    assert server.url in run("report", "--agent=nobody", SPIRALWATCH_URL=server.url).stdout


def test_a_server_names_its_console(server):
    assert f"For the console, open {server.url}/" in server.log
    assert "kernel" not in server.log
