"""Serves a run's listening sockets on one thread, and ends all their connections with the run."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from typing import Any

from workspace.sandbox.network.streams import Stream

Handler = Callable[[Stream], Awaitable[None]]
# Each takes two of Pizarra's own descriptors. More clients wait their turn.
_MAX_CONNECTIONS = 400


class Server:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[None]] = set()
        self._listeners: list[socket.socket] = []
        self._room = asyncio.Semaphore(_MAX_CONNECTIONS)
        self._thread = threading.Thread(target=self._loop.run_forever, name="gateway", daemon=True)
        self._thread.start()

    def serve(self, listener: socket.socket, handler: Handler) -> None:
        self._listeners.append(listener)
        listener.setblocking(False)
        self._loop.call_soon_threadsafe(self._start, self._accept(listener, handler))

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for listener in self._listeners:
            listener.close()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listener: socket.socket, handler: Handler) -> None:
        while True:
            try:
                connection, _ = await self._loop.sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)  # Out of descriptors, most likely.
                continue
            try:
                await self._room.acquire()
            except asyncio.CancelledError:
                connection.close()
                raise
            self._start(self._answer(connection, handler))

    async def _answer(self, connection: socket.socket, handler: Handler) -> None:
        made: list[Stream] = []
        protocol = asyncio.StreamReaderProtocol(
            asyncio.StreamReader(), lambda *ends: made.append(Stream(*ends))
        )
        try:
            with suppress(OSError):
                # Otherwise an answer's body waits for the client to acknowledge its head.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await self._loop.connect_accepted_socket(lambda: protocol, connection)
                with closing(made[0].writer):
                    await handler(made[0])
        finally:
            self._room.release()

    async def _cancel_all(self) -> None:
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)
