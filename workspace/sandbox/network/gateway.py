"""A run's way to the places that a list grants. It lives in Pizarra's process, for as long as the run."""

import os
import shlex
import shutil
import socket
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from schemas.places import Place, parse
from workspace.process import Finished
from workspace.sandbox.network import namespace, notes, peers, rules, variables
from workspace.sandbox.network.dialer import Dialer, Refused, Unreachable
from workspace.sandbox.network.proxy import Proxy
from workspace.sandbox.network.server import Server
from workspace.sandbox.network.streams import Stream, join
from workspace.sandbox.site import Entrance, RunSite

_SEEN_AT = Path("/sandbox/network")


class Gateway:
    """Nothing runs until one of the two `listen` methods is called."""

    def __init__(self, site: RunSite, cleanup: ExitStack) -> None:
        assert site.network is not True
        self._address = namespace.PROXY
        self._site = site
        self._cleanup = cleanup
        self._setting = "registries" if site.installs else "network"
        self._dialer = Dialer(map(parse, site.network or ()), learns=site.learns)
        self._proxy = Proxy(self._dialer, site.logins, self._setting)

    @property
    def local_ports(self) -> tuple[int, ...]:
        return tuple(one.port for one in self._dialer.grants if one.port and one.is_localhost)

    def listen_on_loopback(self) -> int:
        """For a sandbox that shares this machine's network. Returns the proxy's port."""
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        port: int = listener.getsockname()[1]
        self._server().serve(listener, self._serve_this_user)
        self._address = Place("127.0.0.1", port)
        return port

    def listen_inside(self) -> Entrance:
        folder = Path(
            self._cleanup.enter_context(TemporaryDirectory(prefix="network", dir=self._site.folder))
        )
        decoys = [Place("localhost", port) for port in self._site.decoys]
        layout = namespace.layout([*self._dialer.grants, *decoys])
        (folder / "hosts").write_text(layout.hosts_file)
        shutil.copyfile(namespace.SCRIPT, folder / "listen.py")
        door = self._cleanup.enter_context(_unix_listener(folder, "door"))
        addresses = [namespace.PROXY, *layout.forwards]
        usher = threading.Thread(target=self._let_in, args=(door, layout, self._server()), daemon=True)
        usher.start()
        self._cleanup.callback(usher.join)
        self._cleanup.callback(door.shutdown, socket.SHUT_RDWR)  # The sandbox may never have started.
        script = [*namespace.python(), f"{_SEEN_AT}/listen.py", f"{_SEEN_AT}/door", *map(str, addresses)]
        words = ["/bin/sh", "-c", f'{shlex.join(script)} && exec "$@"', "sh"]
        return Entrance({_SEEN_AT: folder, Path("/etc/hosts"): folder / "hosts"}, words)

    def variables(self, given: dict[str, str]) -> dict[str, str]:
        """To set over `given`, once it listens."""
        goes_out = not all(map(rules.is_on_this_machine, self._dialer.grants))
        return variables.for_proxy(self._address, given, installs=self._site.installs, goes_out=goes_out)

    def report(self, done: Finished) -> Finished:
        """`done`, with what was reached and refused. For after the gateway has closed."""
        dialer = self._dialer
        output = done.output
        note = notes.of_run(dialer.refused, dialer.failed, self._setting)
        if not note and done.code != 0 and not dialer.learns:
            note = notes.hint(output, list(dialer.grants), self._setting)
        if note:
            output += note + "\n"
        reached, refused = sorted(map(str, dialer.reached)), sorted(map(str, dialer.refused))
        return replace(done, output=output, reached=tuple(reached), refused=tuple(refused))

    def _server(self) -> Server:
        server = Server()
        self._cleanup.callback(server.close)
        return server

    def _let_in(self, door: socket.socket, layout: namespace.Layout, server: Server) -> None:
        """The door opens once, before any of the run's own code has started."""
        with suppress(OSError), door.accept()[0] as channel:
            door.shutdown(socket.SHUT_RDWR)
            listeners = namespace.listeners(channel, [namespace.PROXY, *layout.forwards])
            for address, place in layout.forwards.items():
                if listener := listeners.get(str(address)):
                    server.serve(listener, partial(self._forward, place))
                elif address.host != "::1":
                    self._dialer.failed[place] = "here, only a client that uses HTTP_PROXY can reach it"
            if listener := listeners.get(str(namespace.PROXY)):
                server.serve(listener, self._proxy.serve)
                channel.send(b"!")

    async def _serve_this_user(self, client: Stream) -> None:
        """Another user must not borrow the logins of the registries, or of the user's proxy."""
        peer, own = map(client.writer.get_extra_info, ("peername", "sockname"))
        if peer and peers.is_this_user(peer, own):
            await self._proxy.serve(client)

    async def _forward(self, place: Place, client: Stream) -> None:
        with suppress(Refused, Unreachable):  # The run's output will name it.
            self._dialer.admit(place)
            async with self._dialer.connection(place, _scheme(place)) as (server, _):
                await join(client, server)


def _scheme(place: Place) -> str:
    """A database's client ignores HTTPS_PROXY outside the sandbox too, so only port 443 follows it."""
    return "https" if place.port == 443 else "tcp"


def _unix_listener(folder: Path, name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        listener.bind(f"/proc/self/fd/{descriptor}/{name}")  # The whole path may be too long for a socket.
    finally:
        os.close(descriptor)
    listener.listen(1)
    return listener
