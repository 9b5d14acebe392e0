"""A proxy on loopback that speaks SOCKS5 and HTTP. Whatever it is asked for, it connects to one port."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    """With `answer`, it sends those bytes to whoever speaks to it, and hangs up."""

    daemon_threads = True

    def __init__(self, target_port, answer=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target_port, self.answer = target_port, answer
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.relayed = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        if self.server.answer is not None:
            client.sendall(self.server.answer)
            client.shutdown(socket.SHUT_WR)
            while client.recv(65536):
                pass
            return
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target, suppress(OSError):
            self.server.relayed += 1
            if first.startswith(b"\x05"):
                client.sendall(b"\x05\x00")
                client.recv(512)
                client.sendall(b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00")
            else:
                target.sendall(first)
            while data := (source := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if source is client else client).sendall(data)


def closed_address():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{bound.getsockname()[1]}"
