"""The way to a provider: proxies, certificates, and whether a request ever left this machine."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import httpx2

from agents.model.interface import CallError

C = TypeVar("C", bound=httpx2.Client)
_PROXY_VARIABLES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
_CERTIFICATE_ADVICE = (
    "If a proxy or a private authority signs it, set SSL_CERT_FILE to that authority's PEM file"
)


class _Call(threading.local):
    """The call that this thread is making."""

    url = ""
    may_be_proxied = False
    tunnelling = False
    sent = False


_call = _Call()


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def http_client(kind: type[C], **options: Any) -> C:
    """A client that follows the environment's proxies and certificates, for use inside `calling`."""
    proxies = [name for name in _PROXY_VARIABLES if os.environ.get(name)]
    for name in proxies:
        # GNOME writes this scheme, which httpx2 refuses.
        os.environ[name] = re.sub("^socks://", "socks5://", os.environ[name])
    try:
        return kind(event_hooks={"request": [_follow, _note_proxies]}, **options)
    except (ValueError, httpx2.InvalidURL):
        # The error is not quoted, because it may hold the proxy's password.
        problem = f"the proxy in {' or '.join(proxies)} cannot be used"
        advice = "write it as http://HOST:PORT or socks5://HOST:PORT"
        raise CallError(f"{problem}; {advice}", "person", billed=False) from None
    except OSError as error:
        problem = f"the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}"
        raise CallError(problem, "person", billed=False) from None


def direct_client(timeout: httpx2.Timeout, *, secure: bool) -> httpx2.Client:
    """For a server on this machine, which no proxy could reach."""
    transport = httpx2.HTTPTransport(trust_env=secure)
    return httpx2.Client(timeout=timeout, transport=transport, event_hooks={"request": [_follow]})


@contextmanager
def calling(credentials: str) -> Iterator[None]:
    """Whatever goes wrong inside becomes a CallError, which is billed only if the request was sent."""
    _call.url, _call.may_be_proxied, _call.sent = "", False, False
    try:
        yield
    except CallError:
        raise
    except Exception as error:
        raise _failure(error, credentials) from None


def through_proxy() -> str:
    """Words that name the proxy of this thread's call, or none."""
    url = urlsplit(_call.url)
    for name in _PROXY_VARIABLES:
        applies = name.lower() in (f"{url.scheme}_proxy", "all_proxy") and os.environ.get(name)
        if applies and _call.may_be_proxied and not proxy_bypass(url.netloc):
            return f" through the proxy in {name} ({os.environ[name].rpartition('@')[2]})"
    return ""


def _follow(request: httpx2.Request) -> None:
    _call.url = str(request.url.copy_with(userinfo=b""))
    request.extensions["trace"] = _trace


def _note_proxies(request: httpx2.Request) -> None:
    _call.may_be_proxied = True


def _trace(event: str, info: dict[str, Any]) -> None:
    if event.endswith("send_request_body.started"):
        _call.tunnelling = info["request"].method == b"CONNECT"
    elif event.endswith("send_request_body.complete") and not _call.tunnelling:
        _call.sent = True


def _failure(error: Exception, credentials: str) -> CallError:
    cause = error
    if isinstance(error.__cause__, httpx2.HTTPError):
        cause = error.__cause__
    said = str(cause) or type(cause).__name__
    if not _call.url:
        # Only a service that hands out tokens can be out of reach this early.
        unreachable = type(error).__name__ == "APIConnectionError"
        problem = f"no request could be made: {said.rstrip('.')}. Check {credentials}"
        return CallError(problem, "wait" if unreachable else "person", billed=False)
    if _call.sent and not isinstance(cause, httpx2.HTTPError):
        # The SDK's accumulator raises errors of many kinds on a stream that is empty or out of order.
        return CallError(f"the reply was malformed: {error!r}", "wait", billed=True)
    proxy = through_proxy()
    failed = f"the connection to {urlsplit(_call.url).netloc}{proxy} failed: {said.rstrip('.')}"
    if _call.sent:
        return CallError(failed, "wait", billed=True)
    if "certificate" in said.lower():
        advice = f"Its certificate is not trusted. {_CERTIFICATE_ADVICE}"
        return CallError(f"{failed}. {advice}", "person", billed=False)
    if isinstance(cause, httpx2.LocalProtocolError):
        # The error quotes the header, and so the key.
        return CallError(f"the key has a line break or the like; check {credentials}", "person", billed=False)
    if proxy:
        advice = "Check the proxy's address and login, or list the host in NO_PROXY"
    else:
        advice = "Check the address and the network; behind a proxy, set HTTPS_PROXY"
    return CallError(f"{failed}. {advice}", "wait", billed=False)
