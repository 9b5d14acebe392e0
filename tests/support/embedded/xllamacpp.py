"""Stands in for llama.cpp. Its "model file" holds the URL of the loopback server that has the replies."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx2


class CommonParams:
    def __init__(self):
        self.model, self.sampling = SimpleNamespace(), SimpleNamespace()
        self.cpuparams = self.cpuparams_batch = SimpleNamespace()


class Server(HTTPServer):
    def __init__(self, params):
        super().__init__(("127.0.0.1", params.port), Relay)
        self.url = Path(params.model.path).read_text()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, b"{}", "application/json")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        reply = httpx2.post(
            self.server.url + self.path, content=body, headers=self.headers.items(), trust_env=False
        )
        self.answer(reply.status_code, reply.content, reply.headers["content-type"])

    def answer(self, status, content, kind):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(content)
