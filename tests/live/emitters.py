"""How each program is made to export OTLP, with every signal that it has. The docs give the same settings."""

import json
from functools import partial
from pathlib import Path

from tests.live import programs
from tests.live.programs import PYTHON

LOOP = ["cat missing.txt"] * 6

# Each of these sets a sandbox up, and returns the command that runs the program.


def claude_code(sandbox, model_url, endpoint, token):
    sandbox.environment |= _standard(endpoint, token) | {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_LOG_TOOL_DETAILS": "1",
        "OTEL_LOG_TOOL_CONTENT": "1",
        "OTEL_TRACES_EXPORT_INTERVAL": "500",
        "OTEL_LOGS_EXPORT_INTERVAL": "500",
    }
    return programs.claude_code(sandbox, model_url)


def codex(sandbox, model_url, endpoint, token):
    command = programs.codex(sandbox, model_url)
    with (sandbox.home / ".codex/config.toml").open("a") as settings:
        for exporter, signal in (
            ("exporter", "logs"),
            ("trace_exporter", "traces"),
            ("metrics_exporter", "metrics"),
        ):
            settings.write(f"""
                [otel.{exporter}.otlp-http]
                endpoint = "{endpoint}/v1/{signal}"
                protocol = "binary"
                headers.Authorization = "Bearer {token}"
            """)
    return command


def gemini_cli(sandbox, model_url, endpoint, token):
    command = programs.gemini_cli(sandbox, model_url)
    sandbox.environment |= _standard(endpoint, token)
    telemetry = {"enabled": True, "traces": True, "otlpProtocol": "http", "otlpEndpoint": endpoint}
    _add(sandbox.home / ".gemini/settings.json", telemetry=telemetry)
    return command


def opencode(sandbox, model_url, endpoint, token):
    command = programs.opencode(sandbox, model_url)
    sandbox.environment |= _standard(endpoint, token)
    _add(sandbox.work / "opencode.json", experimental={"openTelemetry": True})
    return command


def langfuse(sandbox, model_url, endpoint, token):
    sandbox.environment |= {
        "LANGFUSE_BASE_URL": endpoint,
        "LANGFUSE_PUBLIC_KEY": "spiralwatch",
        "LANGFUSE_SECRET_KEY": token,
        "LANGFUSE_FLUSH_INTERVAL": "0.5",
    }
    return _framework("langfuse", sandbox, model_url)


def _on_the_python_sdk(name, sandbox, model_url, endpoint, token):
    capture = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"}
    sandbox.environment |= _standard(endpoint, token) | capture
    return _framework(name, sandbox, model_url)


def _framework(name, sandbox, model_url):
    lookups = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }
    sandbox.environment |= lookups
    return [PYTHON, "-P", Path(__file__).with_name("frameworks.py"), name, model_url]


def _standard(endpoint, token):
    return {
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer {token}",
        "OTEL_BSP_SCHEDULE_DELAY": "500",
    }


def _add(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


EMITTERS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "strands": partial(_on_the_python_sdk, "strands"),
    "adk": partial(_on_the_python_sdk, "adk"),
    "litellm": partial(_on_the_python_sdk, "litellm"),
    "langfuse": langfuse,
}
