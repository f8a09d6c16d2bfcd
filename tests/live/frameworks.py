"""`python frameworks.py NAME MODEL_URL`: a small agent with one tool, a shell, built on the named library.

It runs under the programs' own Python. Telemetry is set up as docs/opentelemetry.md says, and no more.
"""

import asyncio
import json
import subprocess
import sys

KEY, MODEL, TASK = "dummy-key", "gpt-4o-mini", "fix the build"
SHELL = {"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}


def bash(command: str, description: str = "") -> str:
    """Run a shell command."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return f"Error: {done.stderr}" if done.returncode else done.stdout


def converse(ask, shell):
    """The loop of an agent that has no framework."""
    messages = [{"role": "user", "content": TASK}]
    while calls := (reply := ask(messages)).get("tool_calls"):
        messages.append(reply)
        for call in calls:
            result = shell(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def strands(url):
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel
    from strands.telemetry import StrandsTelemetry

    StrandsTelemetry().setup_otlp_exporter().setup_meter(enable_otlp_exporter=True)
    model = OpenAIModel(client_args={"base_url": url, "api_key": KEY}, model_id=MODEL)
    Agent(model=model, tools=[tool(bash)], name="fixer")(TASK)


def adk(url):
    from google.adk.agents import Agent
    from google.adk.models.lite_llm import LiteLlm
    from google.adk.runners import InMemoryRunner
    from google.adk.telemetry.setup import maybe_set_otel_providers

    maybe_set_otel_providers()
    agent = Agent(name="fixer", model=LiteLlm(f"openai/{MODEL}", api_base=url, api_key=KEY), tools=[bash])
    asyncio.run(InMemoryRunner(agent).run_debug(TASK, quiet=True))


def litellm(url):
    import litellm

    litellm.callbacks = ["otel"]

    def ask(messages):
        options = {"api_base": url, "api_key": KEY, "tools": [SHELL]}
        return litellm.completion(f"openai/{MODEL}", messages, **options).choices[0].message.model_dump()

    converse(ask, bash)


def langfuse(url):
    from langfuse import observe, propagate_attributes
    from langfuse.openai import OpenAI

    chat = OpenAI(base_url=url, api_key=KEY).chat.completions

    def ask(messages):
        return chat.create(model=MODEL, messages=messages, tools=[SHELL]).choices[0].message.model_dump()

    with propagate_attributes(session_id="one-run"):
        observe(as_type="agent")(converse)(ask, observe(as_type="tool")(bash))


if __name__ == "__main__":
    globals()[sys.argv[1]](f"{sys.argv[2]}/v1")
