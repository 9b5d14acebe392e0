"""Answers one client as an HTTP proxy: tunnels for CONNECT, and plain requests one by one."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urlsplit, urlunsplit

import h11

from schemas.places import Place, parse
from workspace.sandbox.network import notes
from workspace.sandbox.network.dialer import Dialer, Refused, Unreachable
from workspace.sandbox.network.streams import Http, Stream, join
from workspace.sandbox.site import Logins

_PORTS = {"http": 80, "https": 443}
# These are about one connection, and are not passed to the next.
_HOP_HEADERS = {b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"te", b"upgrade"}


@dataclass(frozen=True)
class _Url:
    scheme: str
    place: Place
    path: str

    @classmethod
    def parse(cls, text: str) -> "_Url":
        parts = urlsplit(text)
        if parts.scheme not in _PORTS:
            raise ValueError("a request to a proxy needs a whole http:// or https:// address")
        place = _one_host(parts.netloc.rpartition("@")[2], _PORTS[parts.scheme])
        path = parts.path or "/"
        return cls(parts.scheme, place, f"{path}?{parts.query}" if parts.query else path)

    @property
    def authority(self) -> str:
        if self.place.port == _PORTS[self.scheme]:
            return str(replace(self.place, port=None))
        return str(self.place)

    def __str__(self) -> str:
        return urlunsplit((self.scheme, self.authority, self.path, "", ""))


class Proxy:
    def __init__(self, dialer: Dialer, logins: Logins | None, setting: str) -> None:
        self._dialer = dialer
        self._logins = logins
        self._setting = setting

    async def serve(self, stream: Stream, opened: _Url | None = None) -> None:
        """`opened` is the address of a tunnel whose requests are read here, to be signed."""
        client = Http(stream, h11.SERVER)
        try:
            while isinstance(request := await client.receive(), h11.Request):
                target = request.target.decode()
                if opened and not target.startswith("/"):
                    raise ValueError("a request inside a tunnel needs a path")
                if opened:
                    await self._fetch(client, request, replace(opened, path=target))
                elif request.method == b"CONNECT":
                    await self._tunnel(client, _one_host(target, 443))
                else:
                    await self._fetch(client, request, _Url.parse(target))
                if (client.state.our_state, client.state.their_state) != (h11.DONE, h11.DONE):
                    return
                client.state.start_next_cycle()
        except Refused as refusal:
            await _fail(client, HTTPStatus.FORBIDDEN, notes.refusal([refusal.place], self._setting))
        except Unreachable as error:
            await _fail(client, HTTPStatus.BAD_GATEWAY, str(error))
        except ValueError as error:
            await _fail(client, HTTPStatus.BAD_REQUEST, str(error))
        except h11.ProtocolError:
            # The error is not quoted, because it may hold a header with a login.
            await _fail(client, HTTPStatus.BAD_GATEWAY, "the request or its answer was not proper HTTP")

    async def _tunnel(self, client: Http, place: Place) -> None:
        self._dialer.admit(place)
        await client.receive()  # The end of the request.
        established = h11.Response(status_code=200, reason="Connection established", headers=[])
        if self._logins and (context := self._logins.certificate(place.host, place.port or 443)):
            await client.send(established)
            await client.stream.writer.start_tls(context)
            await self.serve(client.stream, opened=_Url("https", place, "/"))
            return
        plain = _Url("http", place, "/")
        if self._logins and self._logins.sign("GET", str(plain))[1]:  # npm may tunnel plain HTTP too.
            await client.send(established)
            await self.serve(client.stream, opened=plain)
            return
        async with self._dialer.connection(place, "https") as (server, _):
            await client.send(established)
            server.writer.write(client.state.trailing_data[0])
            await join(client.stream, server)

    async def _fetch(self, client: Http, request: h11.Request, url: _Url) -> None:
        self._dialer.admit(url.place)
        added: dict[str, str] = {}
        if self._logins:
            address, added = self._logins.sign(request.method.decode(), str(url))
            url = _Url.parse(address)
        # The Host is the one that was checked, since one server may answer for many.
        added = added | {"Host": url.authority, "Connection": "close"}
        headers = _passed_on(request, {name.lower().encode() for name in added})
        headers += [(name.encode(), value.encode()) for name, value in added.items()]
        async with self._dialer.connection(url.place, url.scheme) as (stream, upstream):
            target = url.path
            if upstream:
                target, headers = str(url), headers + upstream.login
            server = Http(stream, h11.CLIENT)
            try:
                if url.scheme == "https":
                    await stream.writer.start_tls(self._trust, server_hostname=url.place.host)
                await server.send(h11.Request(method=request.method, target=target, headers=headers))
            except OSError as error:
                raise self._dialer.failure(url.place, error) from None
            await _exchange(client, server)

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return self._logins.trust if self._logins else ssl.create_default_context()


async def _exchange(client: Http, server: Http) -> None:
    """Both bodies flow at once, since a server may answer before it has read the request's."""
    upload = asyncio.create_task(_upload(client, server))
    try:
        while isinstance(answer := await server.receive(), h11.InformationalResponse):
            await client.send(h11.InformationalResponse(status_code=answer.status_code, headers=[]))
        if not isinstance(answer, h11.Response):
            return
        headers = _passed_on(answer, set())
        await client.send(h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers))
        await server.pass_body(client)
    finally:
        upload.cancel()


async def _upload(client: Http, server: Http) -> None:
    try:
        await client.pass_body(server)
    except h11.ProtocolError:
        server.stream.writer.close()
    except OSError:
        pass  # The server's answer may say why it stopped reading.


def _passed_on(message: h11.Request | h11.Response, replaced: set[bytes]) -> list[tuple[bytes, bytes]]:
    dropped = _HOP_HEADERS | replaced
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        # Given both, the next server might take the end of a body for a request that was never checked.
        dropped.add(b"content-length")
    return [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]


def _one_host(authority: str, usual_port: int) -> Place:
    place = parse(authority)
    if place.is_pattern:
        raise ValueError(f"{place} is not one host")
    return replace(place, port=place.port or usual_port)


async def _fail(client: Http, status: HTTPStatus, why: str) -> None:
    body = f"Pizarra's sandbox: {why}\n".encode()
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
    with suppress(h11.LocalProtocolError):  # An answer has begun, or this one may have no body.
        await client.send(h11.Response(status_code=status, reason=status.phrase, headers=headers))
        await client.send(h11.Data(data=body))
