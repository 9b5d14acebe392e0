"""Lets in only the person who was given the URL, and no other site that is open in their browser.

The token travels in every address, not in a cookie: a browser sends cookies to every port of a host."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    # Not `no-referrer`, under which a browser sends our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# These hold no markup, and the browser's own viewer needs its styles to fit one to the window.
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_VIEWER = "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"127.0.0.1{suffix}", f"localhost{suffix}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if headers.get("content-type") in _PICTURES:
                    headers["Content-Security-Policy"] = _VIEWER
            await send(message)

        refusal = self._refusal(Request(scope))
        app = PlainTextResponse(f"{refusal}\n", 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return f"The dashboard answers only as {' or '.join(self._hosts)}."
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return "The request does not come from the dashboard's own pages."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole URL that `pizarra web` printed. Its token is new at each start."
        return None
