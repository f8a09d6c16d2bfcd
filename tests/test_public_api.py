"""All that programs may rely on is pinned in public_api.txt. A released line is never taken out.

After adding something, run `python -m tests.test_public_api` to pin it.
"""

import inspect
import json
from importlib import import_module
from pathlib import Path

import spiralwatch
from spiralwatch.metrics import catalogue
from tests.cli.running import commands

PINNED = Path(__file__).with_name("public_api.txt")
SCHEMAS = Path(__file__).parent.parent / "schemas"
ADAPTERS = "spiralwatch.client.adapters"


def python_names():
    public = {f"spiralwatch.{name}": getattr(spiralwatch, name) for name in spiralwatch.__all__}
    public[f"{ADAPTERS}.SpiralStopped"] = import_module(ADAPTERS).SpiralStopped
    for framework in ("langchain", "openai_agents", "pydantic_ai"):
        public[f"{ADAPTERS}.{framework}.SpiralWatch"] = import_module(f"{ADAPTERS}.{framework}").SpiralWatch
    for name, value in public.items():
        yield f"python {name}"
        if inspect.isfunction(value):
            yield from parameters(name, value)
        for member, inner in vars(value).items() if inspect.isclass(value) else ():
            if member == "__init__" or not member.startswith(("_", "model_")):
                yield f"python {name}.{member}"
                if inspect.isfunction(inner):
                    yield from parameters(f"{name}.{member}", inner)


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        is_needed = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if parameter.name != "self":
            yield f"python {name}({parameter.name}{place}{'' if is_needed else ', optional'})"


def flags():
    for name, command in commands().items():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"command {name} {flag}" for flag in parameter.opts)
            if parameter.envvar:
                yield f"variable {parameter.envvar}"


def wire_names():
    for kind in ("event", "signal", "dead-letter", "policy", "status"):
        schema = json.loads((SCHEMAS / f"{kind}.schema.json").read_text())
        for model, definition in ({"top": schema} | schema.get("$defs", {})).items():
            yield from (f"{kind} {model}.{field}" for field in definition.get("properties", ()))
    api = json.loads((SCHEMAS / "openapi.json").read_text())
    yield from (f"route {method} {path}" for path, methods in api["paths"].items() for method in methods)
    for metric in vars(catalogue).values():
        if isinstance(metric, catalogue.Metric):
            yield f"metric {metric.name}({', '.join(metric.labels)})"


def surface():
    return {*python_names(), *flags(), *wire_names()}


def pinned():
    return set(PINNED.read_text().splitlines())


def test_nothing_public_has_gone():
    assert pinned() - surface() == set()


def test_everything_public_is_pinned():
    assert surface() - pinned() == set(), "run `python -m tests.test_public_api` to pin what is new"


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())))
