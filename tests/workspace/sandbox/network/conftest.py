import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


class _Echo(BaseHTTPRequestHandler):
    """Answers with the request's body. As a proxy, it is itself the far end of every tunnel."""

    def do_GET(self):
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def do_CONNECT(self):
        self.do_GET()
        self.close_connection = False

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts a server on loopback, and gives its port and the list of its requests."""
    servers = []

    def start(tls=None, handler=_Echo):
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server.server_port, server.seen

    start.echo = _Echo
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """`db.test` leads to this machine, and no other name leads anywhere."""
    real = socket.getaddrinfo

    def look_up(host, *args, **options):
        if host not in ("db.test", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
