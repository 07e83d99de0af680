"""Listens on loopback, and answers only the viewer's own page."""

import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from simeval.core.errors import SetupError
from simeval.core.runs import Run
from simeval.core.secrets import redact
from simeval.engine.chat_options import ChatOptions
from simeval.reports.page import render
from simeval.viewer.chat_routes import ChatRoutes
from simeval.viewer.run_routes import RunRoutes

_HOST, _USUAL_PORT = "127.0.0.1", 8642
_OWN_NAMES = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since a tunnel may change it
_LARGEST_BODY = 1024**2
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def serve(start_at: str | None, chat: ChatOptions | None, port: int | None, ready: Callable[[str], None]) -> None:
    """Until it is interrupted."""
    first = Run.open(start_at) if start_at else None
    chats, page = ChatRoutes(chat), render()
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Mount("/api", routes=[*RunRoutes(first).routes, *chats.routes]),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)],
        exception_handlers={SetupError: _bad_input, ValidationError: _bad_input, Exception: _fault},
        lifespan=chats.lifespan,
    )
    config = uvicorn.Config(app, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
    with _listen(port) as listener:
        place = f"#{urlencode({'run': first.id})}" if first else ""
        ready(f"http://{_HOST}:{listener.getsockname()[1]}/{place}")
        await uvicorn.Server(config).serve([listener])


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_HOST, _USUAL_PORT))
    try:
        return socket.create_server((_HOST, port or 0))
    except OSError as error:
        raise SetupError(f"Can't listen on port {port}: {os.strerror(error.errno or 0)}. Choose another.") from error


async def _guard(request: Request, respond: RequestResponseEndpoint) -> Response:
    response = _refusal(request) or await respond(request)
    response.headers.update(_HEADERS)
    return response


def _refusal(request: Request) -> Response | None:
    """Any site that is open in the browser can send requests to loopback, or point a name of its own at it."""
    headers, host = request.headers, request.headers.get("host", "")
    if not _OWN_NAMES.fullmatch(host):
        return PlainTextResponse("The viewer answers only as 127.0.0.1 or localhost.", 403)
    follows_a_link = request.url.path == "/" and headers.get("sec-fetch-dest") == "document"
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_a_link
    if from_elsewhere or headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("The viewer answers only its own page.", 403)
    if request.method == "POST":
        if headers.get("content-type", "").partition(";")[0] != "application/json":
            return PlainTextResponse("Send JSON.", 415)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY:
            return PlainTextResponse("Send at most 1 MB, and say how much.", 413)
    return None


def _bad_input(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, each['loc'])) or 'The request'}: {each['msg']}." for each in error.errors())
        return PlainTextResponse(" ".join(problems), 400)
    return PlainTextResponse(redact(str(error)), 400)


def _fault(request: Request, error: Exception) -> Response:
    return PlainTextResponse(redact(f"{type(error).__name__}: {error}"), 500)
