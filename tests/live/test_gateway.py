"""The guardrail in a real LiteLLM proxy of two processes. No agent here has any hook installed."""

import json
import re
import uuid
from itertools import cycle
from urllib.parse import unquote

import pytest

from spiralwatch.gateway.watch import Key
from tests.live.programs import CODING_AGENTS, KEY, PYTHON
from tests.live.proxy import Proxy, post
from tests.live.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, ScriptedModel
from tests.support.conversations import APIS, FAILURE, AnthropicMessages, ChatCompletions, StoredResponses
from tests.support.servers import Server
from tests.support.tools import wait_until

RESUME = {
    "claude-code": ["claude", "--allowedTools=Bash", "--permission-mode=default", "--continue", "--print"],
    "codex": ["codex", "exec", "--sandbox=danger-full-access", "resume", "--last"],
    "opencode": ["opencode", "run", "--continue"],
}
AGENTS = tuple(RESUME)
WARNING, REFUSAL = "spiralwatch: ", "spiralwatch refused this request"
WARNED_AT, STOPPED_AT = 5, 20  # failing calls
LOOP = ["ls /no/such/folder"] * 30


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (policy := folder / "policy.toml").write_text('mode = "enforce"\n')
    with Server(folder, f"--policy={policy}", tokens=True) as server:
        yield server


@pytest.fixture(scope="module")
def model():
    with ScriptedModel([]) as model:
        yield model


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, model, server):
    with Proxy(tmp_path_factory.mktemp("proxy"), model.url, server.url, workers=2) as proxy:
        yield proxy
        print(proxy.log[-5000:])


@pytest.fixture(scope="module")
def workers(proxy):
    """Each request goes to another process than the one before."""
    return cycle(proxy.connections())


def work(workers, conversation, results, stream=False, **options):
    """Gives each call the next result, until they run out or a request fails. Returns the last reply."""
    for result in [*results, None]:
        reply = post(next(workers), conversation.path, conversation.body() | {"stream": stream}, **options)
        if reply.status != 200 or result is None:
            break
        conversation.previous = id_of(reply)
        conversation.call("make", result, re.search(r"(call|toolu)_[0-9a-f]{32}", reply.text)[0])
    return reply


def id_of(reply):
    return "".join(re.findall(r'"id": ?"(resp_[^"]+)"', reply.text)[-1:])


def warned(model):
    """How many calls had been made before each request that held a warning."""
    return [calls for calls, request in enumerate(model.requests) if request.holds(WARNING)]


def refusals(proxy):
    return len(re.findall(r'"POST [^"]+" 4\d\d', proxy.log))


def session_named(name):
    return f"{Key(KEY).owner}/{name}"


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("api", [*APIS, StoredResponses])
def test_a_loop_with_no_header_is_warned_stopped_and_let_go_on(api, stream, workers, model, server):
    model.follow(["make"] * 30)
    conversation = api()
    refusal = work(workers, conversation, [FAILURE] * 30, stream)
    refused = 403 if api is AnthropicMessages else 400
    assert (refusal.status, refusal.headers["x-should-retry"]) == (refused, "false")
    assert REFUSAL in refusal.json["error"]["message"]
    assert warned(model) == list(range(WARNED_AT, STOPPED_AT))
    assert [work(workers, conversation, [], stream).status for _ in range(2)] == [refused] * 2
    assert len(model.requests) == STOPPED_AT

    session = unquote(refusal.headers["Spiralwatch-Session"])
    tokens = (STOPPED_AT - 1) * (INPUT_TOKENS + OUTPUT_TOKENS)  # The first reply came before the session.
    wait_until(lambda: server.status(session)["spent"]["tokens"] >= tokens, "each reply's usage", 20)
    status = server.status(session)
    assert (status["spent"]["steps"], status["spent"]["tokens"]) == (STOPPED_AT, tokens)
    assert status["wasted"]["cost_usd"] > 0
    assert status["labels"] == {"key": f"{KEY}-alias", "team": "build"}

    conversation.say("Try clang instead.")
    assert work(workers, conversation, [], stream).status == 200
    assert not model.requests[-1].holds(WARNING)
    assert server.status(session)["phase"] == "working"


@pytest.mark.parametrize("api", APIS)
def test_healthy_work_reaches_the_model_as_it_would_unwatched(api, workers, model, server):
    conversation, name = api(), uuid.uuid4().hex
    for number in range(8):
        model.follow([])
        conversation.call(f"cat part-{number}.c", f"int part_{'x' * number}(void);")
        for key in (KEY, "unwatched"):
            post(next(workers), api.path, conversation.body(), key, {"Spiralwatch-Session": name})
        watched, unwatched = (request.body for request in model.requests)
        assert json.dumps(watched) == json.dumps(unwatched)
    assert server.status(session_named(name))["spent"]["steps"] == 8
    assert server.status(f"{Key('unwatched').owner}/{name}")["phase"] == "unknown"


def test_a_session_in_the_body_counts_and_a_trace_does_not(workers, model, server):
    model.follow([])
    conversation, name = ChatCompletions(), uuid.uuid4().hex
    conversation.call()
    post(next(workers), conversation.path, conversation.body() | {"metadata": {"session_id": name}})
    post(next(workers), conversation.path, conversation.body(), headers={"x-litellm-trace-id": f"t{name}"})
    assert [server.status(session_named(one))["spent"]["steps"] for one in (name, f"t{name}")] == [1, 0]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_turn_that_holds_only_a_stored_replys_id_finds_its_session(stream, workers, model, server):
    model.follow(["make"] * WARNED_AT)
    last = work(workers, conversation := StoredResponses(), [FAILURE] * WARNED_AT, stream)
    session = server.alerts()[-1]["session_id"]
    assert server.status(session)["phase"] == "looping"
    turn = {"input": "Try clang instead.", "previous_response_id": id_of(last)}
    assert post(next(workers), conversation.path, conversation.body() | turn).status == 200
    assert server.status(session)["phase"] == "working"


def test_a_sliding_window_is_one_session(workers, model):
    model.follow(["make"] * 30)
    conversation = ChatCompletions()
    for _ in range(STOPPED_AT):
        conversation.call()
        del conversation.messages[1:-6]
        reply = work(workers, conversation, [])
    assert reply.status == 400


def test_a_marked_block_arrives_as_it_was_sent(workers, model):
    model.follow([])
    conversation = AnthropicMessages()
    for _ in range(WARNED_AT):
        conversation.call()
        result = conversation.messages[-1]["content"][-1]
        result["cache_control"] = {"type": "ephemeral"}
        work(workers, conversation, [])
        sent = json.loads(json.dumps(conversation.messages))
        del result["cache_control"]
    arrived = model.requests[-1].body["messages"]
    assert arrived[-1]["content"].pop()["text"].startswith(WARNING)
    assert arrived == sent


def test_the_openai_sdk_does_not_retry_a_refusal(proxy, server, sandbox):
    server.control(session_named(name := uuid.uuid4().hex), "halt", force=True)
    script = f"""if True:
        import openai
        client = openai.OpenAI(base_url="{proxy.url}/v1", api_key="{KEY}")
        try:
            client.responses.create(model="scripted", input="hi", extra_headers={{"x-session-id": "{name}"}})
        except openai.BadRequestError as error:
            print(error.status_code, error.response.request.headers["x-stainless-retry-count"])
    """
    assert sandbox.run(PYTHON, "-c", script).stdout.split() == ["400", "0"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agent_is_warned_stopped_and_let_go_on(agent, proxy, model, server, sandbox):
    model.follow([f"expr {number} + 1" for number in range(1, 7)] + LOOP)
    refused_before = refusals(proxy)
    done = sandbox.run(*CODING_AGENTS[agent](sandbox, proxy.url))
    assert warned(model) == list(range(6 + WARNED_AT, 6 + STOPPED_AT))
    assert len(model.requests) == 6 + STOPPED_AT
    assert (done.returncode, REFUSAL in done.stdout) == (1, True)
    assert refusals(proxy) == refused_before + 1
    first, *_ = server.alerts(f"agent={agent}")
    assert first["step"] == 6 + WARNED_AT
    assert first["wasted"]["tokens"] > 0

    model.follow(["expr 1 + 1"])
    assert sandbox.run(*RESUME[agent], "Try clang instead.").returncode == 0
    assert (len(model.requests), warned(model)) == (2, [])
    assert server.status(first["session_id"])["phase"] == "working"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agent_is_halted(agent, proxy, model, server, sandbox):
    def halt_at_the_first_alert(number):
        if number == WARNED_AT + 1:
            server.control(server.alerts(f"agent={agent}")[-1]["session_id"], "halt")

    model.follow(LOOP, halt_at_the_first_alert)
    done = sandbox.run(*CODING_AGENTS[agent](sandbox, proxy.url))
    assert len(model.requests) == WARNED_AT + 1
    assert (done.returncode, "An operator has halted this session" in done.stdout) == (1, True)


def test_requests_go_through_while_the_server_is_down(proxy, workers, model, server):
    """Last, since the workers then leave the server alone for a few seconds."""
    model.follow(["make"] * 30)
    server.kill()
    assert work(workers, ChatCompletions(), [FAILURE] * 25).status == 200
    assert (len(model.requests), warned(model)) == (26, [])
    assert proxy.log.count("spiralwatch: requests go through unwatched: cannot reach") == 2  # one a process
