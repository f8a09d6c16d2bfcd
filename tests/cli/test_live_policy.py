"""`policy apply`, `rollback`, `history` and `mute`, on a real server and on Kafka with a worker."""

import json
import tomllib
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from spiralwatch import Guard, Guards, Policy
from spiralwatch.formats.policy_changes import changes_between
from spiralwatch.formats.policy_file import load_policy
from tests.server.events import failing
from tests.support.commands import in_process
from tests.support.servers import AGENT_TOKEN, OPERATOR_TOKEN, Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment

OWN_REPEATS = 4


def policy_file(folder, repeats):
    (path := folder / f"{repeats}.toml").write_text(f"[profiles.default]\nmax_action_repeats = {repeats}\n")
    return path


class Fleet:
    """Its processes were started with a file that warns at the fourth repeat."""

    def __init__(self, folder, stack, broker=None):
        self.own = policy_file(folder, OWN_REPEATS)
        self.deployment, self.environment = None, {"SPIRALWATCH_TOKEN": OPERATOR_TOKEN}
        flags = [f"--policy={self.own}"]
        if broker:
            namespace = self.environment["SPIRALWATCH_NAMESPACE"] = f"test-{uuid4().hex[:12]}"
            self.deployment = stack.enter_context(Deployment(broker, namespace, folder, partitions=2))
            self.deployment.launch(*flags)
            flags = [f"--broker={broker}", f"--namespace={namespace}"]
        self.server = stack.enter_context(Server(folder, *flags, tokens=True))
        self.way = f"--broker={broker}" if broker else f"--url={self.server.url}"
        self.link = {"broker": broker} if broker else {"url": self.server.url, "token": AGENT_TOKEN}
        if self.deployment:
            self.deployment.wait_ready()

    def run(self, *arguments, way=None, **environment):
        return in_process(*arguments, way or self.way, **self.environment | environment)

    def change(self, *arguments, **options):
        result = self.run(*arguments, "--wait=60", **options)
        assert (result.exit_code, result.stderr) == (0, "")
        assert result.stdout.endswith("It is in force.\n")
        return result.stdout

    def mute_briefly(self, *flags):
        """Returns its end. On a busy machine, a short one may be over before it is recorded."""
        for seconds in (2, 8, 32):
            end = datetime.now(UTC) + timedelta(seconds=seconds)
            result = self.run("mute", "add", *flags, f"--until={end.isoformat()}", "--wait=0")
            if "over already" not in result.stderr:
                break
        assert result.exit_code == 0, result.stderr
        return end

    def listed(self, *arguments):
        return json.loads(self.run(*arguments, "--format=json").stdout)

    def first_alert(self, **fields):
        """The step and digest of the first alert on a new loop, if its agent is warned at all."""
        name = uuid4().hex
        assert self.server.request("/v1/events", failing(name, 9, **fields)).json["accepted"] == 9
        wait_until(lambda: self.server.status(name)["events"] == 9, "the loop to be judged")
        if not self.server.verdict(name)["warning"]:
            return None
        first = wait_until(lambda: [one for one in self.server.alerts() if one["session_id"] == name])[0]
        return first["step"], first["policy_digest"]

    def restart(self):
        if self.deployment:
            assert self.deployment.running[0].stop() == 0
            self.deployment.launch(f"--policy={self.own}")
        self.server.kill()
        self.server.start()


@pytest.fixture(scope="module", params=["embedded", pytest.param("kafka", marks=pytest.mark.broker)])
def fleet(request, tmp_path_factory):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        broker = request.getfixturevalue("broker") if request.param == "kafka" else None
        fleet = Fleet(tmp_path_factory.mktemp("fleet"), stack, broker)
        if broker:
            patch.setenv("SPIRALWATCH_NAMESPACE", fleet.deployment.settings.namespace)
        yield fleet


def warns_at(guard):
    """The step at which a guard warns of a new loop, if it does."""
    call = uuid4().hex
    found = next((step for step in range(1, 10) if guard.record_action(call, "all", "Error: no rule")), None)
    assert guard.flush(60)
    return found


def test_a_policy_is_applied_survives_a_restart_and_is_rolled_back_twice(fleet, tmp_path):
    def by(path):
        return int(path.stem), load_policy(path).digest

    first, second = policy_file(tmp_path, 6), policy_file(tmp_path, 7)
    assert fleet.first_alert() == by(fleet.own)
    assert fleet.run("policy", "show").stdout.startswith("# No applied policy")

    fleet.change("policy", "apply", first, "--by=release-job", "--note=fewer \x1b[31malerts")
    assert fleet.first_alert() == by(first)
    trial = fleet.run("policy", "apply", second, "--dry-run").stdout
    assert "in force: 1 key\n  profiles.default.max_action_repeats: 6 -> 7\nWould apply" in trial
    assert "Nothing was changed" in fleet.change("policy", "apply", first)

    assert "as revision 2" in fleet.change("policy", "apply", second, way=f"--url={fleet.server.url}")
    fleet.restart()
    if fleet.deployment:
        fleet.deployment.wait_ready()
    assert fleet.first_alert() == by(second)
    assert Policy.model_validate(tomllib.loads(fleet.run("policy", "show").stdout)).digest == by(second)[1]

    assert "back to revision 1" in fleet.change("policy", "rollback")
    assert fleet.first_alert() == by(first)
    assert "back to each process's own file" in fleet.change("policy", "rollback")
    assert fleet.first_alert() == by(fleet.own)
    again = fleet.run("policy", "rollback")
    assert (again.exit_code, "nothing to roll back" in again.stderr) == (2, True)

    revisions = fleet.listed("policy", "history")["revisions"]
    assert [(one["action"], one["restores"]) for one in revisions] == [
        *[("apply", None)] * 2,
        *[("rollback", 1), ("rollback", 0)],
    ]
    assert revisions[0]["by"] == ("release-job" if fleet.deployment else "on-call")
    table = fleet.run("policy", "history").stdout
    assert "[31malerts" in table
    assert "\x1b" not in table
    assert "revision 4 is in force" in fleet.run("doctor", HOME=str(tmp_path)).stdout


def test_what_is_refused_changes_nothing(fleet, tmp_path):
    before, url = fleet.listed("policy", "history"), f"--url={fleet.server.url}"
    (bad := tmp_path / "bad.toml").write_text('mdoe = "observe"')
    (empty := tmp_path / "empty.toml").touch()
    (huge := tmp_path / "huge.toml").write_text("".join(f"[tools.t{n:0200}]\n" for n in range(1000)))
    mute, as_agent = ["mute", "add", "--reason=r"], {"way": url, "SPIRALWATCH_TOKEN": AGENT_TOKEN}
    for arguments, options, cause in [
        (["policy", "apply", policy_file(tmp_path, 8)], as_agent, "an operator's token"),
        ([*mute, "--agent=a", "--for=1h"], as_agent, "an operator's token"),
        (["policy", "apply", bad], {}, "did you mean mode?"),
        (["policy", "apply", empty], {}, "holds no setting"),
        (["policy", "apply", huge], {}, "the limit is 200,000"),
        (["policy", "rollback", "0", "--note=caf\udce9"], {}, "not UTF-8"),
        (["policy", "rollback", "999"], {}, "revision 999 set no policy"),
        ([*mute, "--for=1h"], {}, "say what to mute"),
        ([*mute, "--agent=a"], {}, "needs one end"),
        ([*mute, "--agent=a", "--until=2020-01-01"], {}, "over already"),
        ([*mute, "--agent= ", "--for=1h"], {}, "--agent: "),
        ([*mute, "--label=team", "--for=1h"], {}, "is not NAME=VALUE"),
        ([*mute, "--pattern=REPEATED_ACTON", "--for=1h"], {}, "did you mean REPEATED_ACTION?"),
        ([*mute, "--pattern=budget", "--for=1h"], {}, "is advice"),
        (["mute", "lift", "00000000"], {}, "no mute with that id"),
    ]:
        result = fleet.run(*arguments, **options)
        [line] = result.stderr.splitlines()
        assert (result.exit_code, cause in line) == (2, True), line
    assert fleet.listed("policy", "history")["revisions"] == before["revisions"]


def test_a_mute_silences_the_fleet_and_its_guards_until_it_is_lifted_or_ends(fleet):
    def guard():
        made = Guard(agent="poller", labels={"team": "a"}, follow_policy=False, **fleet.link)
        assert made.flush(60)
        return made

    poller = {"agent": "poller", "labels": {"team": "a"}}
    flags = ["--agent=poller", "--label=team=a", "--reason=polls on purpose"]
    fleet.change("mute", "add", *flags, "--for=7d")
    assert (fleet.first_alert(**poller), warns_at(guard())) == (None, None)
    assert fleet.first_alert(agent="poller", labels={"team": "b"})
    assert not [one for one in fleet.server.alerts() if one["labels"] == poller["labels"]]
    [mute] = fleet.listed("mute", "list")["mutes"]
    assert "agent poller, label team=a" in fleet.run("mute", "list").stdout

    fleet.change("mute", "lift", mute["id"], "--note=mended")
    assert fleet.first_alert(**poller)
    assert warns_at(guard()) == 5

    end = fleet.mute_briefly(*flags)
    informed = guard()
    wait_until(lambda: datetime.now(UTC) > end, "the mute's end")
    assert fleet.run("mute", "list").stdout == "No mute is in force.\n"
    assert wait_until(lambda: fleet.first_alert(**poller))
    assert warns_at(informed) == 5


def test_connected_guards_follow_the_applied_policy(fleet, tmp_path):
    own = {"policy": policy_file(tmp_path, 3), **fleet.link}
    running, pool = Guard(**own), Guards(**own)
    stubborn, strict = Guard(follow_policy=False, **own), Guard(max_action_repeats=2, mode="enforce", **own)
    (applied := policy_file(tmp_path, 7)).write_text(f'mode = "advise"\n{applied.read_text()}')

    fleet.change("policy", "apply", applied)
    wait_until(lambda: running.policy.digest == load_policy(applied).digest, "the guard to hear, unasked")
    assert all(guard.flush(60) for guard in (stubborn, strict))
    assert [warns_at(guard) for guard in (running, pool["new"], stubborn, strict)] == [7, 7, 3, 2]
    assert (running.verdict.mode, strict.verdict.mode) == ("advise", "enforce")
    assert pool["new"].policy is running.policy

    fleet.change("policy", "rollback", "0")
    later = Guard(**own)
    assert later.flush(60)
    assert warns_at(later) == 3


@pytest.mark.broker
def test_a_hang_that_began_under_a_mute_is_announced_when_the_mute_runs_out(fleet, tmp_path):
    (impatient := tmp_path / "impatient.toml").write_text("[profiles.default]\nsilent_minutes = 0.002")
    fleet.change("policy", "apply", impatient)
    until = fleet.mute_briefly("--agent=slow", "--reason=it thinks")
    fleet.server.send([{"type": "session_start", "session_id": "hung", "agent": "slow", "task": "Mend it."}])
    wait_until(lambda: fleet.server.alerts("session_id=hung"), "the silence to be announced")
    assert datetime.now(UTC) >= until
    fleet.change("policy", "rollback")


def test_with_no_worker_a_change_is_recorded_and_said_to_be_pending(broker, namespace, tmp_path):
    flags = [f"--broker={broker}", f"--namespace={namespace}", "--partitions=2"]
    apply = ["policy", "apply", policy_file(tmp_path, 6), *flags]
    assert in_process(*apply, "--dry-run").exit_code == 0
    assert in_process("policy", "rollback", *flags).exit_code == 2
    assert "does not exist" in in_process("mute", "list", *flags).stderr

    late = in_process(*apply, "--wait=0.1")
    assert (late.exit_code, "as revision 1" in late.stdout) == (1, True)
    assert "is recorded, but" in late.stderr
    assert "2 of 2 partitions have yet to take it up: no worker is running" in late.stderr
    assert in_process(*apply, "--wait=0").exit_code == 0
    assert "no worker is running" in in_process("policy", "history", *flags).stderr


def test_only_a_flag_makes_show_ask_a_fleet_and_two_fleets_are_never_guessed_between():
    both = {"SPIRALWATCH_BROKER": "127.0.0.1:1", "SPIRALWATCH_URL": "http://127.0.0.1:1"}
    assert in_process("policy", "show", **both).stdout == in_process("policy", "show").stdout
    assert "give --url or --broker" in in_process("mute", "list", **both).stderr
    assert "--broker is empty" in in_process("mute", "list", "--broker=", **both).stderr
    assert "url must look like" in in_process("mute", "list", "--url=nowhere", **both).stderr


def test_changes_name_each_key_once():
    before = Policy(agents={"gone": {"mode": "observe"}}, profiles={"mine": {"max_steps": 9}})
    after = Policy(agents={"a b": {"hold_out": 0.1}}, profiles={"default": {"max_tokens": 5}})
    assert changes_between(before, after) == [
        ('agents."a b".hold_out', None, 0.1),
        ("agents.gone.mode", "observe", None),
        ("profiles.default.max_tokens", None, 5),
        ("profiles.mine.max_steps", 9, None),
    ]
