"""Writes schemas/ from the models. Run it with `make schemas`."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from spiralwatch.kafka.settings import DEFAULT_PARTITIONS, KafkaSettings, TopicNames
from spiralwatch.model.dead_letter import DeadLetter
from spiralwatch.model.events import Event
from spiralwatch.model.live_policy import PolicyChange
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import ALERT_TYPES, Signal
from spiralwatch.model.status import Heartbeat, SessionStatus
from spiralwatch.server.openapi import openapi_document
from tools import schema_examples
from tools.schema_examples import Examples

FOLDER = Path(__file__).parent.parent / "schemas"

Json = dict[str, Any]

_SESSION_KEY = {"kafka": {"key": {"type": "string", "description": "The session_id, in UTF-8."}}}


class _WireSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        text = super().datetime_schema(schema)
        return {"anyOf": [text, {"type": "number"}]} if self.mode == "validation" else text


def generate() -> dict[str, str]:
    """The text of every file, by its path within schemas/."""
    event = _json_schema(Event, "validation", "event")
    signal = _json_schema(Signal, "serialization", "signal")
    letter = _json_schema(DeadLetter, "serialization", "dead letter")
    status = _json_schema(SessionStatus, "serialization", "status")
    heartbeat = _json_schema(Heartbeat, "serialization", "heartbeat")
    statuses = schema_examples.status_records()
    events, signals = schema_examples.events_and_signals()
    bad_record = schema_examples.dead_letter()
    documents = {
        "event.schema.json": event,
        "signal.schema.json": signal,
        "dead-letter.schema.json": letter,
        "status.schema.json": status,
        "examples/status.json": statuses["status"],
        "policy.schema.json": _json_schema(Policy, "validation", "policy"),
        "openapi.json": openapi_document(),
        "examples/dead-letter.json": bad_record,
        **{f"examples/events/{name}.json": example for name, example in events.items()},
        **{f"examples/signals/{name}.json": example for name, example in signals.items()},
    }
    change = _json_schema(PolicyChange, "serialization", "policy change")
    untyped = {"dead_letter": letter, "status": status, "heartbeat": heartbeat, "policy_change": change}
    others = {"dead_letter": bad_record, "policy_change": schema_examples.policy_change()}
    api = _asyncapi(event, signal, untyped, {**events, **signals, **statuses, **others})
    return {
        **{path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()},
        # By way of JSON, so that objects used twice do not become YAML anchors.
        "asyncapi.yaml": "# Written by `make schemas`.\n"
        + yaml.safe_dump(json.loads(json.dumps(api)), sort_keys=False, width=110),
    }


def _json_schema(model: Any, mode: Literal["validation", "serialization"], name: str) -> Json:
    schema = TypeAdapter(model).json_schema(mode=mode, schema_generator=_WireSchema)
    for reference in _types(schema).values():
        # The models give `type` a default for Python's sake. On the wire it is required.
        member = schema["$defs"][reference]
        member["properties"]["type"].pop("default", None)
        member["required"] = list(dict.fromkeys(["type", *member["required"]]))
    return {"$schema": _WireSchema.schema_dialect, **schema, "title": f"spiralwatch {name}"}


def _types(schema: Json) -> dict[str, str]:
    """For a union, the name of the definition behind each value of `type`."""
    mapping = schema.get("discriminator", {}).get("mapping", {})
    return {name: reference.rpartition("/")[2] for name, reference in mapping.items()}


def _asyncapi(event: Json, signal: Json, untyped: dict[str, Json], examples: Examples) -> Json:
    """`untyped` has the schemas of the records that have no `type`, by the name of their message."""
    topics = TopicNames()
    events, signals = list(_types(event)), list(_types(signal))
    alerts = [name for name in signals if name in ALERT_TYPES]
    advice = [name for name in signals if name not in ALERT_TYPES]
    intake = [name for name in events if name != "control"]
    routes = [
        ("receive", topics.events, events, "Agents' events. Key each by its session_id."),
        *(("receive", topic, intake, f"Forwarded to {topics.events}.") for topic in topics.intake),
        ("receive", topics.policy, ["policy_change"], "Operators' changes. Each has a key of its own."),
        ("send", topics.alerts, alerts, "Loops, and their ends."),
        ("send", topics.advice, advice, "Every other signal."),
        ("send", topics.dead_letters, ["dead_letter"], "Records that were refused, and why."),
        (
            "send",
            topics.status,
            ["status", "heartbeat"],
            "Compacted, by session_id. Heartbeats have an empty key.",
        ),
    ]
    definitions, payloads = event["$defs"] | signal["$defs"], _types(event) | _types(signal)
    for name, schema in untyped.items():
        payloads[name] = model = name.title().replace("_", "")
        definitions |= schema.get("$defs", {})
        definitions[model] = {key: value for key, value in schema.items() if not key.startswith("$")}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "spiralwatch",
            "version": version("spiralwatch"),
            "description": "The worker's topics, under their default names. A record is one JSON object.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {_key(topic): _channel(topic, names, text) for _, topic, names, text in routes},
        "operations": {f"{action}_{_key(topic)}": _operation(action, topic) for action, topic, *_ in routes},
        "components": {
            "messages": {name: _message(name, model, examples) for name, model in payloads.items()},
            "schemas": json.loads(json.dumps(definitions).replace("#/$defs/", "#/components/schemas/")),
        },
    }


def _key(topic: str) -> str:
    return topic.replace(".", "_").replace("-", "_")


def _channel(topic: str, messages: list[str], description: str) -> Json:
    return {
        "address": topic,
        "description": description,
        "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in messages},
        "bindings": {"kafka": {"topic": topic, "partitions": DEFAULT_PARTITIONS}},
    }


def _operation(action: str, topic: str) -> Json:
    operation: Json = {"action": action, "channel": {"$ref": f"#/channels/{_key(topic)}"}}
    if action == "receive":
        operation["bindings"] = {
            "kafka": {"groupId": {"type": "string", "default": KafkaSettings.base_group}}
        }
    return operation


def _message(name: str, model: str, examples: Examples) -> Json:
    if name not in examples:
        raise SystemExit(f"{name} has no example; add events that give one to tools/schema_examples.py")
    payload: Json = {"$ref": f"#/components/schemas/{model}"}
    if "type" not in examples[name]:
        return {"name": name, "payload": payload, "examples": [{"payload": examples[name]}]}
    return {
        "name": name,
        # One model may serve several types, and a record must match exactly one message of its channel.
        "payload": {"allOf": [payload, {"properties": {"type": {"const": name}}}]},
        "bindings": _SESSION_KEY,
        "examples": [{"payload": examples[name]}],
    }


def main() -> None:
    files = generate()
    for stale in FOLDER.rglob("*.json"):
        stale.unlink()
    for name, text in files.items():
        path = FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {len(files)} files to {FOLDER.name}/")


if __name__ == "__main__":
    main()
