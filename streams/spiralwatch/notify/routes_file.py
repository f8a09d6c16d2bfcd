"""Reads the receivers and routes of `notify --routes` from a TOML file. No error quotes a secret."""

import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from spiralwatch.formats.source import SourceError
from spiralwatch.formats.toml_file import read_toml
from spiralwatch.kafka.login.secret_file import read_secret
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.policy import reason_for
from spiralwatch.notify.receivers import KINDS, Receiver, new_receiver
from spiralwatch.notify.routes import Names, Route, Routes

MAX_RECEIVERS = 32  # each reads the whole topic
MAX_ROUTES = 1000

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]{0,63}")


class RoutesError(ValueError):
    """One line that names the file, the key and what is wrong with it."""


class Destination(NamedTuple):
    receiver: Receiver
    kafka: KafkaSettings
    """With a group of the receiver's own, so that it keeps its own place in the topic."""


def _revealed(given: Any, info: ValidationInfo) -> str:
    match given:
        case str(text):
            return text
        case {"prefix": str(prefix), **source} if source:
            return prefix + _revealed(source, info)
        case {"file": str(path)} if len(given) == 1:
            assert info.context
            return read_secret(info.context["folder"] / path, "it", "secret")
        case {"env": str(name)} if len(given) == 1:
            if not os.environ.get(name):
                # What is not spelt like a variable may be the secret itself.
                shown = name if _VARIABLE.fullmatch(name) else "that it names"
                raise ValueError(f"the variable {shown} is not set; set it, or name another")
            return os.environ[name]
    raise ValueError('give text, { file = "PATH" } or { env = "VARIABLE" }')


_Secret = Annotated[str, BeforeValidator(_revealed)]


class _ReceiverTable(BaseModel, extra="forbid"):
    alertmanager: _Secret | None = None
    slack: _Secret | None = None
    webhook: _Secret | None = None
    headers: dict[str, _Secret] = {}
    signing_secret: _Secret | None = None
    group: str | None = None

    def destination(self, name: str, kafka: KafkaSettings, console: str | None) -> Destination:
        kinds = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError(f"give one of {', '.join(KINDS)}, with its URL")
        url = getattr(self, kinds[0])
        return Destination(
            new_receiver(kinds[0], url, console, self.headers.items(), self.signing_secret),
            replace(kafka, base_group=self.group or f"{kafka.base_group}.{name}"),
        )


class _File(BaseModel, extra="forbid"):
    default: Names
    receivers: dict[str, _ReceiverTable] = Field(min_length=1, max_length=MAX_RECEIVERS)
    routes: list[Route] = Field(default=[], max_length=MAX_ROUTES)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not all(map(_NAME.fullmatch, self.receivers)):
            raise ValueError("a receiver's name has up to 64 letters, digits, hyphens and underscores")
        uses = {f"route {number}": route.receiver for number, route in enumerate(self.routes, 1)}
        for place, names in {"default": self.default, **uses}.items():
            for name in names:
                if name not in self.receivers:
                    shown = name if _NAME.fullmatch(name) else "of that name"
                    raise ValueError(
                        f"{place}: there is no receiver {shown}; {_suggest(name, self.receivers)}"
                    )
        return self


def load_routes(
    path: Path, kafka: KafkaSettings, *, console: str | None = None, warnings: bool = False
) -> tuple[Routes, dict[str, Destination]]:
    try:
        file = _File.model_validate(read_toml(path), context={"folder": path.parent})
    except SourceError as error:
        raise RoutesError(f"{path}: {error}") from None
    except ValidationError as error:
        # A misspelt key also shows as a missing one, which would tell the reader less.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise RoutesError(f"{path}: {_explain(first)}") from None
    destinations = {}
    for name, table in file.receivers.items():
        try:
            destinations[name] = table.destination(name, kafka, console)
        except ValueError as error:
            raise RoutesError(f"{path}: receivers.{name}: {error}") from None
    [(group, uses)] = Counter(one.kafka.base_group for one in destinations.values()).most_common(1)
    if uses > 1:
        raise RoutesError(f"{path}: {uses} receivers have the group {group}; give each its own")
    return Routes(tuple(file.routes), file.default, warnings), destinations


def _explain(error: ErrorDetails) -> str:
    table: type[BaseModel]
    match error["loc"]:
        case ("routes", int(index), *keys):
            table, place = Route, f"route {index + 1}: "
        case ("receivers", name, *keys):
            table, place = _ReceiverTable, f"receivers.{name}: "
        case [*keys]:
            table, place = _File, ""
    key = ".".join(part for part in keys if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        if key == "default":
            return f"{place}default belongs at the top of the file, before any table"
        known = [field.alias or name for name, field in table.model_fields.items()]
        return f"{place}unknown key {key:.70}; {_suggest(key, known)}"
    if error["type"] == "missing" and key == "default":
        return 'say where alerts go that match no route: default = "NAME", or default = [] for nowhere'
    if error["type"] == "missing":
        return f"{place}{key} is missing"
    if error["type"] in ("model_type", "list_type") or (key, error["type"]) == ("receivers", "dict_type"):
        return f"{place}write each receiver under [receivers.NAME], and each route under [[routes]]"
    reason = reason_for(error if table is Route else {**error, "input": None})
    return f"{place}{key}: {reason}" if key else place + reason


def _suggest(given: str, known: Collection[str]) -> str:
    close = get_close_matches(given.lower()[:70], known, n=1)
    return f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
