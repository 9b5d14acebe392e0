"""The one way out: checks a place against the grants, connects to it, and keeps the record."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing

from schemas.places import Address, Place, address_of
from workspace.sandbox.network import rules, upstream
from workspace.sandbox.network.streams import Stream

_CONNECT_S = 30
_NEXT_ADDRESS_S = 0.25
# A run can ask for any number of names.
_MAX_RECORDED = 1000


class Refused(Exception):
    """`place` is what would have to be granted."""

    def __init__(self, place: Place) -> None:
        self.place = place


class Unreachable(Exception):
    """The place is granted, but gave no connection."""


class Dialer:
    def __init__(self, grants: Iterable[Place], *, learns: bool) -> None:
        self.grants = tuple(grants)
        self.learns = learns
        self.reached: set[Place] = set()
        # Each with the name that led there, or else with itself.
        self.refused: dict[Place, Place] = {}
        self.failed: dict[Place, str] = {}

    def admit(self, place: Place, asked: Place | None = None) -> None:
        if self.learns or rules.allows(self.grants, place):
            if len(self.reached) < _MAX_RECORDED:
                self.reached.add(place)
            return
        if len(self.refused) < _MAX_RECORDED:
            self.refused[place] = asked or place
        raise Refused(place)

    @asynccontextmanager
    async def connection(
        self, place: Place, scheme: str
    ) -> AsyncIterator[tuple[Stream, upstream.Upstream | None]]:
        """To an admitted place. Plain HTTP may get the user's proxy instead, to send its request to."""
        try:
            async with asyncio.timeout(_CONNECT_S):
                stream, proxy = await self._connect(place, scheme)
        except OSError as error:
            raise self.failure(place, error) from None
        self.failed.pop(place, None)
        with closing(stream.writer):
            yield stream, proxy

    def failure(self, place: Place, error: OSError) -> Unreachable:
        cause = str(error) or f"no answer within {_CONNECT_S} s"
        if isinstance(error, ConnectionError) and error.errno:
            cause = os.strerror(error.errno)
        if len(self.failed) < _MAX_RECORDED:
            self.failed[place] = cause
        return Unreachable(f"{place} is allowed, but could not be reached: {cause}")

    async def _connect(self, place: Place, scheme: str) -> tuple[Stream, upstream.Upstream | None]:
        proxy = upstream.for_place(place, scheme)
        if not proxy:
            return await _first_to_answer(self.permitted(place, await _resolve(place)), place.port), None
        # The proxy resolves the name: behind one, this machine often cannot.
        stream = await proxy.connect()
        if scheme == "http" and proxy.speaks_http:
            return stream, proxy
        try:
            await proxy.tunnel(stream, place)
        except BaseException:
            stream.writer.close()
            raise
        return stream, None

    def permitted(self, place: Place, addresses: list[Address]) -> list[Address]:
        """Those of a place's addresses that may be dialled. Raises Refused if there is none."""
        if place.address or place.is_localhost:
            return addresses
        kept = []
        for address in addresses:
            if not rules.is_guarded(address) or rules.allows(self.grants, Place(str(address), place.port)):
                kept.append(address)
        if kept:
            return kept
        for address in addresses:
            self.admit(Place(str(address), place.port), asked=place)
        return addresses


async def _resolve(place: Place) -> list[Address]:
    if place.host == "localhost":
        hosts = ["127.0.0.1", "::1"]
    elif place.address:
        hosts = [place.host]
    else:
        found = await asyncio.get_running_loop().getaddrinfo(place.host, None, type=socket.SOCK_STREAM)
        hosts = [str(entry[4][0]) for entry in found]
    return list(filter(None, map(address_of, dict.fromkeys(hosts))))


async def _first_to_answer(addresses: list[Address], port: int | None) -> Stream:
    """The attempts overlap, so that an address that stays silent does not hold up the next."""
    waiting, attempts = list(addresses), []
    pending: set[asyncio.Task[tuple[asyncio.StreamReader, asyncio.StreamWriter]]] = set()
    try:
        while waiting or pending:
            if waiting:
                attempts.append(asyncio.create_task(asyncio.open_connection(str(waiting.pop(0)), port)))
                pending.add(attempts[-1])
            ended, pending = await asyncio.wait(
                pending, timeout=_NEXT_ADDRESS_S, return_when=asyncio.FIRST_COMPLETED
            )
            streams = [Stream(*attempt.result()) for attempt in ended if not attempt.exception()]
            for spare in streams[1:]:
                spare.writer.close()
            if streams:
                return streams[0]
    finally:
        for attempt in pending:
            attempt.cancel()
    return Stream(*attempts[0].result())  # All failed, and this raises the first one's error.
