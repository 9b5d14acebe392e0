"""A small registry on loopback, for real pip and npm."""

import hashlib
import io
import json
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Registry:
    """`login` is the Authorization header that it insists on. `asked` has each request's path and header."""

    def __init__(self, login=None, tls: ssl.SSLContext | None = None):
        self.login, self.pages, self.asked = login, {}, []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                given = self.headers["Authorization"]
                registry.asked.append((self.path, given))
                kind, body = registry.pages.get(self.path, ("text/plain", b""))
                status = 200 if body else 404
                if registry.login and given != registry.login:
                    status, body = 401, b""
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.place = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.place}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add_wheel(self, name, files_at=None):
        packed, files_at, file = io.BytesIO(), files_at or self, f"{name}-1.0-py3-none-any.whl"
        with zipfile.ZipFile(packed, "w") as wheel:
            info = f"{name}-1.0.dist-info"
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        files_at.pages[f"/files/{file}"] = ("application/zip", packed.getvalue())
        link = f'<!DOCTYPE html><a href="{files_at.url}/files/{file}">{file}</a>'
        self.pages[f"/simple/{name}/"] = ("text/html", link.encode())

    def add_tarball(self, name):
        packed, manifest = io.BytesIO(), {"name": name, "version": "1.0.0"}
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            entry, content = tarfile.TarInfo("package/package.json"), json.dumps(manifest).encode()
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
        self.pages[f"/{name}.tgz"] = ("application/gzip", packed.getvalue())
        dist = {"tarball": f"{self.url}/{name}.tgz", "shasum": hashlib.sha1(packed.getvalue()).hexdigest()}
        page = {
            "name": name,
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": manifest | {"dist": dist}},
        }
        self.pages[f"/{name}"] = ("application/json", json.dumps(page).encode())
