"""What route handlers share."""

from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, ValidationError

from spiralwatch.server.access import Caller
from spiralwatch.server.backend import Backend
from spiralwatch.server.refusal import Refusal

Query = TypeVar("Query", bound=BaseModel)

BACKEND = web.AppKey("backend", Backend)
CALLER = web.RequestKey("caller", Caller)


def respond(body: BaseModel, status: int = 200) -> web.Response:
    return web.json_response(text=body.model_dump_json(), status=status)


def read_query(request: web.Request, model: type[Query]) -> Query:
    try:
        return model.model_validate(dict(request.query))
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(model.model_fields)
        raise Refusal(400, f"{first['loc'][0]}: {first['msg']}; the parameters are {known}") from None
