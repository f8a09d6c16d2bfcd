import asyncio
import json
import signal
import subprocess
from dataclasses import replace

from aiokafka import TopicPartition

from spiralwatch.kafka.reader import open_reader
from spiralwatch.model.codec import parse_event
from tests.server.events import ending, failing
from tests.support.commands import in_process
from tests.support.workers import SPIRALWATCH, Deployment


async def footprint(settings):
    """The namespace's topics with their end offsets, and its groups."""
    async with open_reader(settings) as reader:
        topics = [one for one in await reader.admin.list_topics() if one.startswith(settings.namespace)]
        await reader.assign(*topics)
        groups = [name for name, _ in await reader.admin.list_consumer_groups() if settings.namespace in name]
        return await reader.ends() if topics else {}, groups


def policy_file(folder, repeats):
    (path := folder / f"{repeats}.toml").write_text(f"[profiles.default]\nmax_action_repeats = {repeats}\n")
    return path


def test_a_shadow_follows_events_the_policy_and_mutes_and_leaves_no_trace(broker, namespace, tmp_path):
    flags = [f"--broker={broker}", f"--namespace={namespace}"]
    with Deployment(broker, namespace, tmp_path, partitions=2) as deployment:

        def send(events):
            deployment.send([parse_event(event) for event in events])

        send(failing("earlier", 6, agent="coder"))
        in_process("mute", "add", "--agent=poller", "--for=1h", "--reason=polls", "--wait=0", *flags)
        shadow = ["shadow", policy_file(tmp_path, 3), f"--policy={policy_file(tmp_path, 4)}", *flags]
        command = [*SPIRALWATCH, *shadow, "--format=jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as live:
            try:
                assert "following" in live.stderr.readline()
                send(failing("muted", 9, agent="poller") + failing("one", 4, agent="coder"))
                gained, changed = (json.loads(live.stdout.readline()) for _ in range(2))
                assert (gained["type"], gained["session_id"], gained["in_force"]) == ("gained", "one", None)
                assert (changed["in_force"]["step"], changed["candidate"]["step"]) == (4, 3)

                in_process("policy", "apply", policy_file(tmp_path, 2), "--wait=0", *flags)
                assert "now comparing with the applied policy" in live.stderr.readline()
                send(failing("two", 2, agent="coder", tokens=100) + ending("two"))
                before = asyncio.run(footprint(deployment.settings))
                assert json.loads(live.stdout.readline())["type"] == "lost"
                live.send_signal(signal.SIGINT)
                summary = json.loads(live.stdout.read())
                assert live.wait(60) == 0
            finally:
                live.kill()
        [row] = summary["rows"]
        assert (summary["events"], row["agent"], row["lost"], row["changed"]) == (16, "coder", 1, 1)
        assert row["waste_lost"]["tokens"] == 200

        past = in_process(*shadow, "--since=1h", "--for=0s").stdout
        assert "In 22 events, the candidate gains 0 episodes, loses 1, opens 2 differently" in past
        assert asyncio.run(footprint(deployment.settings)) == before
        assert before[0][TopicPartition(deployment.topics.policy, 0)] == 2
        assert before[1] == []

        elsewhere = replace(deployment.settings, namespace=f"no-{namespace}")
        missing = in_process(*shadow, f"--namespace={elsewhere.namespace}")
        assert (missing.exit_code, "there is no topic" in missing.stderr) == (1, True)
        assert asyncio.run(footprint(elsewhere)) == ({}, [])


def test_without_a_broker_it_points_to_evaluate(tmp_path):
    result = in_process("shadow", policy_file(tmp_path, 3))
    assert (result.exit_code, "evaluate FILES --compare" in result.stderr) == (2, True)
