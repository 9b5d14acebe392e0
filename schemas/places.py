"""A place on the network, as `network` and `registries` name it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

Address = IPv4Address | IPv6Address
_PARTS = re.compile(r"(?:\[(?P<bracketed>[0-9a-fA-F:.]+)\]|(?P<host>[^:\[\]]+))(?::(?P<port>[^:]*))?")
# The last label is no number, since a resolver reads `127.1` and `0x7f000001` as addresses.
_NAME = re.compile(r"(\*\.)?([\w-]{1,63}\.)*(?!(\d+|0x[0-9a-f]*)$)[\w-]{1,63}", re.ASCII)
_FORMS = '"api.example.com", "*.example.com", "localhost:9200" or "[::1]:9200"'


@dataclass(frozen=True)
class Place:
    """A name in lower case, or an address in its usual form. Without a port it stands for every port."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def address(self) -> Address | None:
        return address_of(self.host)

    @property
    def is_localhost(self) -> bool:
        return self.host in ("localhost", "127.0.0.1", "::1")

    @property
    def is_pattern(self) -> bool:
        return self.host.startswith("*.")


def address_of(host: str) -> Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


def parse(text: str) -> Place:
    """Raises ValueError. It quotes nothing that may hold a password."""
    if "/" in text or "@" in text:
        raise ValueError(f"give a host with no scheme, login, path or mask, such as {_FORMS}")
    problem = ValueError(f"{text!r} is not a host; write it like {_FORMS}")
    parts = _PARTS.fullmatch(text)
    if not parts:
        raise problem
    port = None
    if parts["port"] is not None:
        if not re.fullmatch("[0-9]{1,5}", parts["port"]) or not 0 < int(parts["port"]) < 65536:
            raise ValueError(f"the port in {text!r} is not a number from 1 to 65535")
        port = int(parts["port"])
    if address := address_of(parts["bracketed"] or parts["host"]):
        return Place(str(address), port)
    name = (parts["host"] or "").lower().removesuffix(".")
    with suppress(UnicodeError):
        name = name.encode("idna").decode()
    if len(name) > 253 or not _NAME.fullmatch(name):
        raise problem
    return Place(name, port)


def check(setting: str, entries: Iterable[str]) -> None:
    for entry in entries:
        if entry == "*" and setting == "network":
            raise ValueError("network: to grant every host, write network = true")
        try:
            place = parse(entry)
        except ValueError as error:
            raise ValueError(f"{setting}: {error}") from None
        if place.port is None and (place.is_localhost or (place.address and place.address.is_loopback)):
            raise ValueError(f'{setting}: {entry!r} needs the port of its server, as in "{place}:9200"')
