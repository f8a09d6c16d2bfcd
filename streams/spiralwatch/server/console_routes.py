"""The console's own files. They hold no data, so they need no token; the routes that they call do."""

from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

_PAGE_PATHS = ("/", "/console", "/console/{page:(?:insights|mutes|sessions)?/?}", "/console/sessions/{id:.+}")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    # With Trusted Types, the browser itself refuses to parse any string as markup, but the server's report.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types report",
    "Referrer-Policy": "same-origin",
}


def pages() -> list[web.RouteDef]:
    handlers = {
        file.name: _serving(file.read_bytes(), content_type)
        for file in [
            *(files("spiralwatch.server") / "console").iterdir(),
            files("spiralwatch.history") / "report.css",
        ]
        if (content_type := _TYPES.get(file.name.rpartition(".")[2]))
    }
    page = handlers.pop("index.html")
    assets = [web.get(f"/console/{name}", handler) for name, handler in handlers.items()]
    return [*(web.get(path, page) for path in _PAGE_PATHS), *assets]


def _serving(body: bytes, content_type: str) -> Handler:
    async def serve(_request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)

    return serve
