"""The dashboard's routes, and the process that serves them."""

import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from blackboard.board import Board
from pizarra.ui.web import (
    board_page,
    conversation_page,
    forms,
    new_page,
    rejected_page,
    task_page,
    trends_page,
)
from pizarra.ui.web.guard import Guard
from pizarra.ui.web.site import Site, page
from schemas.errors import PizarraError

_LOOPBACK = "127.0.0.1"


def application(site: Site, port: int) -> Starlette:
    app = Starlette(
        routes=[
            Route("/", board_page.show),
            Route("/trends", trends_page.show),
            Route("/new", new_page.show),
            Route("/new", new_page.submit, methods=["POST"]),
            Route("/integrate", forms.integrate, methods=["POST"]),
            Route("/rejected", rejected_page.show),
            Route("/rejected", forms.dismiss, methods=["POST"]),
            Route("/state", _state),
            Route("/tasks/{id}", task_page.show),
            Route("/tasks/{id}", forms.decide, methods=["POST"]),
            Route("/tasks/{id}/artifacts/{sha256}", task_page.artifact),
            Route("/tasks/{id}/conversations/{step}", conversation_page.show),
            Route("/tasks/{id}/conversations/{step}/images/{sha256}", conversation_page.image),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        middleware=[Middleware(Guard, token=site.token, port=port)],
        exception_handlers=dict.fromkeys((HTTPException, PizarraError, OSError), _problem),
    )
    app.state.site = site
    return app


def serve(board: Board, port: int, repo: Path | None) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise PizarraError(f"port {port} cannot be used ({cause}); leave --port out for a free one") from None
    with listener, suppress(KeyboardInterrupt):
        # Accepted sockets inherit this; without it each small reply waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        site = Site(board, secrets.token_urlsafe(24), repo)
        # No access log: every address holds the token.
        config = uvicorn.Config(
            application(site, port),
            log_level="error",
            access_log=False,
            proxy_headers=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=3,
        )
        print(f"http://{_LOOPBACK}:{port}{site.url('/')}", flush=True)
        uvicorn.Server(config).run([listener])


def _state(request: Request) -> Response:
    """For a page that has nothing of its own to keep current."""
    return page(request, "base")


def _problem(request: Request, error: Exception) -> Response:
    status, cause = (error.status_code, error.detail) if isinstance(error, HTTPException) else (500, error)
    return page(request, "problem", status=status, cause=str(cause), missing=status == 404)
