"""One end of a connection, as bytes or as HTTP's messages."""

import asyncio
from dataclasses import dataclass

import h11

_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Stream:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class Http:
    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.state = h11.Connection(role, max_incomplete_event_size=_CHUNK_BYTES)

    async def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(await self.stream.reader.read(_CHUNK_BYTES))
        return event

    async def send(self, event: h11.Event) -> None:
        self.stream.writer.write(self.state.send(event) or b"")
        await self.stream.writer.drain()

    async def pass_body(self, to: "Http") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await to.send(event)
        await to.send(h11.EndOfMessage())


async def join(one: Stream, other: Stream) -> None:
    """Copies both ways until both have ended. A client may stop sending and still wait for its answer."""
    await asyncio.gather(_copy(one, other), _copy(other, one))


async def _copy(source: Stream, target: Stream) -> None:
    try:
        while chunk := await source.reader.read(_CHUNK_BYTES):
            target.writer.write(chunk)
            await target.writer.drain()
        if target.writer.can_write_eof():
            target.writer.write_eof()
            return
    except OSError:
        pass
    target.writer.close()
