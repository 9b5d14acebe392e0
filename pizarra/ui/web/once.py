"""A form that is sent twice acts once.

Each page is drawn with an id, `drawn`, that its forms carry in their address. The same fields under the same
id lead to the task that they led to before. Memory is enough: no form outlives the server's token."""

from collections.abc import Callable
from hashlib import sha256

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from pizarra.tasks.spin_offs import is_cancelled
from pizarra.ui.web.site import site_of


async def send(request: Request, contents: object, post: Callable[[], str]) -> Response:
    """Goes to the task whose id `post` returns. A form that it refuses is not remembered."""
    site, drawn = site_of(request), request.query_params.get("drawn")
    key = sha256(repr((drawn, request.url.path, contents)).encode()).digest()

    def once() -> str:
        with site.sending:
            earlier = site.sent.get(key) if drawn else None
            is_about_it = earlier == request.path_params.get("id")
            # To make a task again after cancelling it is no slip.
            if not earlier or (not is_about_it and is_cancelled(site.board, earlier)):
                site.sent[key] = post()
            return site.sent[key]

    return RedirectResponse(site.url("/tasks", await run_in_threadpool(once)), 303)
