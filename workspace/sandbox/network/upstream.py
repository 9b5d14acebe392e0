"""The user's own proxy, through which the gateway goes out. Its login stays outside the sandbox."""

import asyncio
import ssl
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment

import h11
from socksio import ProtocolError, socks5

from schemas.places import Place, parse
from workspace.sandbox.network import rules
from workspace.sandbox.network.streams import Http, Stream

_PORTS = {"http": 80, "https": 443, "socks": 1080, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Upstream:
    scheme: str
    place: Place
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @property
    def speaks_http(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def login(self) -> list[tuple[bytes, bytes]]:
        if not (self.user or self.password):
            return []
        return [(b"Proxy-Authorization", b"Basic " + b64encode(f"{self.user}:{self.password}".encode()))]

    async def connect(self) -> Stream:
        context = ssl.create_default_context() if self.scheme == "https" else None
        try:
            return Stream(*await asyncio.open_connection(self.place.host, self.place.port, ssl=context))
        except OSError as error:
            raise OSError(f"your proxy at {self.place} does not answer: {error}") from None

    async def tunnel(self, stream: Stream, place: Place) -> None:
        """Makes `stream`, a connection to this proxy, lead to `place`."""
        try:
            if self.speaks_http:
                await self._http_tunnel(stream, place)
            else:
                await self._socks_tunnel(stream, place)
        except (h11.ProtocolError, ProtocolError, EOFError, asyncio.LimitOverrunError):
            raise OSError(f"your proxy at {self.place} gave no proper answer") from None

    async def _http_tunnel(self, stream: Stream, place: Place) -> None:
        proxy = Http(stream, h11.CLIENT)
        headers = [(b"Host", str(place).encode()), *self.login]
        await proxy.send(h11.Request(method="CONNECT", target=str(place), headers=headers))
        # Only the head is read, since some servers greet at once.
        proxy.state.receive_data(await stream.reader.readuntil(b"\r\n\r\n"))
        answer = proxy.state.next_event()
        if not isinstance(answer, h11.Response):
            raise EOFError
        if answer.status_code // 100 != 2:
            raise OSError(f"your proxy at {self.place} answered {answer.status_code}")

    async def _socks_tunnel(self, stream: Stream, place: Place) -> None:
        method = socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED
        if self.user:
            method = socks5.SOCKS5AuthMethod.USERNAME_PASSWORD
        stream.writer.write(socks5.SOCKS5AuthMethodsRequest([method]).dumps())
        admitted = socks5.SOCKS5AuthReply.loads(await stream.reader.readexactly(2)).method == method
        if admitted and self.user:
            login = socks5.SOCKS5UsernamePasswordRequest(self.user.encode(), self.password.encode())
            stream.writer.write(login.dumps())
            admitted = socks5.SOCKS5UsernamePasswordReply.loads(await stream.reader.readexactly(2)).success
        if not admitted:
            raise OSError(f"your proxy at {self.place} refused the login")
        target = (place.host, place.port or 0)
        request = socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, target)
        stream.writer.write(request.dumps())
        _, failure, _, kind, first = await stream.reader.readexactly(5)
        if failure:
            raise OSError(f"your proxy at {self.place} answered with SOCKS error {failure}")
        # The rest of an IPv4 address, an IPv6 address or a name, and then a port.
        await stream.reader.readexactly({1: 3, 4: 15}.get(kind, first) + 2)


def for_place(place: Place, scheme: str) -> Upstream | None:
    """The proxy that Pizarra's environment names for `place`, if any."""
    proxies = getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or rules.is_on_this_machine(place) or is_exempt(place, proxies.get("no", "")):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        usual_port = _PORTS[parts.scheme]
        proxy = Place(parts.hostname or "", parts.port or usual_port)
    except (ValueError, KeyError):
        # It is not quoted, because it may hold a password.
        variable = f"{scheme.upper()}_PROXY" if scheme in proxies else "ALL_PROXY"
        raise OSError(f"write the proxy in {variable} as http://HOST:PORT or socks5://HOST:PORT") from None
    return Upstream(parts.scheme, proxy, unquote(parts.username or ""), unquote(parts.password or ""))


def is_exempt(place: Place, no_proxy: str) -> bool:
    """As curl and Go read it: domains with all that lies under them, ports, addresses and their ranges."""
    for entry in no_proxy.replace(",", " ").split():
        if entry == "*":
            return True
        with suppress(ValueError):
            if place.address and place.address in ip_network(entry, strict=False):
                return True
        with suppress(ValueError):
            domain = parse(entry.lstrip("*."))
            if rules.allows([domain, Place(f"*.{domain.host}", domain.port)], place):
                return True
    return False
