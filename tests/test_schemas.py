import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from spiralwatch.model.codec import InvalidEvent, decode_event, decode_signal
from spiralwatch.model.policy import Policy
from tools.generate_schemas import FOLDER, generate


def validator(name):
    schema = json.loads((FOLDER / f"{name}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_committed_files_are_current():
    on_disk = {
        path.relative_to(FOLDER).as_posix(): path.read_text(encoding="utf-8") for path in FOLDER.rglob("*.*")
    }
    assert on_disk == generate(), "run `make schemas`"


@pytest.mark.parametrize(("kind", "decode"), [("event", decode_event), ("signal", decode_signal)])
def test_every_type_has_an_example_that_the_schema_and_the_model_accept(kind, decode):
    check = validator(kind)
    for name in check.schema["discriminator"]["mapping"]:
        example = (FOLDER / "examples" / f"{kind}s" / f"{name}.json").read_bytes()
        check.validate(json.loads(example))
        assert decode(example).type == name


def test_the_dead_letter_example_is_valid():
    assert validator("dead-letter").is_valid(json.loads((FOLDER / "examples/dead-letter.json").read_bytes()))


def test_the_policy_schema_takes_the_defaults_and_refuses_a_wrong_key():
    assert validator("policy").is_valid(Policy().model_dump(mode="json", exclude_none=True))
    assert not validator("policy").is_valid({"profiles": {"default": {"max_step": 1}}})


@pytest.mark.parametrize(
    ("fields", "valid"),
    [
        ({"type": "session_end", "time": 1767603600}, True),
        ({"type": "session_end", "unknown": 1}, True),
        ({"tool": "bash"}, False),
        ({"type": "tool_action"}, False),
        ({"type": "iteration", "iteration": 1, "checklist_score": 80}, False),
    ],
)
def test_the_event_schema_agrees_with_the_decoder(fields, valid):
    record = {"session_id": "s"} | fields
    try:
        decoded = bool(decode_event(json.dumps(record).encode()))
    except InvalidEvent:
        decoded = False
    assert validator("event").is_valid(record) == decoded == valid


def test_each_asyncapi_example_fits_its_own_message_and_no_other_on_its_channel():
    api = yaml.safe_load((FOLDER / "asyncapi.yaml").read_bytes())
    messages = api["components"]["messages"]
    checks = {
        name: Draft202012Validator(message["payload"] | {"components": api["components"]})
        for name, message in messages.items()
    }
    carried = set()
    for channel in api["channels"].values():
        for name in channel["messages"]:
            example = messages[name]["examples"][0]["payload"]
            assert [other for other in channel["messages"] if checks[other].is_valid(example)] == [name]
            carried.add(name)
    assert carried == set(messages)
