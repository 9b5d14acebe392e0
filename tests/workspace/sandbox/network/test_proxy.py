"""The gateway's proxy, with this process as its client."""

import os
import socket
import ssl
import sys
from base64 import b64encode
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from workspace.sandbox.network.gateway import Gateway
from workspace.sandbox.site import RunSite


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as cleanup:

        def connect(*grants, logins=None, kind=HTTPConnection):
            gateway = Gateway(RunSite(tmp_path, tmp_path, tmp_path, network=grants, logins=logins), cleanup)
            client = kind("127.0.0.1", gateway.listen_on_loopback(), timeout=20)
            cleanup.callback(client.close)
            return client

        yield connect


def ask(client, url, body=None, **headers):
    client.request("POST" if body else "GET", url, body, headers)
    answer = client.getresponse()
    return answer.status, answer.read()


def test_each_request_of_a_connection_is_checked(connect, serve):
    (port, seen), (other, unseen) = serve(), serve()
    client, body = connect(f"localhost:{port}"), bytes(range(256)) * 8000
    assert ask(client, f"http://localhost:{port}/a?b=c", body, Host="another.test") == (200, body)
    assert (seen[0].path, seen[0].headers["Host"]) == ("/a?b=c", f"localhost:{port}")
    assert client.sock
    status, said = ask(client, f"http://localhost:{other}/", Host=f"localhost:{port}")
    assert (status, unseen) == (403, []) and b"`network`" in said


@pytest.mark.parametrize(
    ("url", "status"), [("/", 400), ("ftp://a.test/", 400), ("http://*.test/", 400), ("http://a.test/", 502)]
)
def test_a_request_that_cannot_be_served_gets_an_answer(connect, url, status):
    assert ask(connect("*.test"), url)[0] == status


def test_the_users_proxy_gets_what_is_granted_and_its_login(connect, serve, monkeypatch):
    (proxy, seen), (port, direct) = serve(), serve()
    for name in ("HTTP_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{proxy}")
    monkeypatch.setenv("NO_PROXY", "db.test")
    grants = ("api.test", "db.test", f"localhost:{port}")
    urls = ("http://api.test/a", f"http://db.test:{port}/b", f"http://localhost:{port}/c", "http://no.test/")
    assert [ask(connect(*grants), url)[0] for url in urls] == [200, 200, 200, 403]
    client = connect(*grants)
    client.set_tunnel("api.test:443")
    assert ask(client, "/inside", b"hello") == (200, b"hello")
    login = "Basic " + b64encode(b"me:p@ss").decode()
    assert [(one.path, one.headers["Proxy-Authorization"]) for one in seen + direct] == [
        *[("http://api.test/a", login), ("api.test:443", login)],
        *[("/inside", None), ("/b", None), ("/c", None)],
    ]


def test_the_users_proxy_may_speak_socks(connect, serve, monkeypatch):
    heard = []

    class Socks(serve.echo):
        def handle(self):
            for size, answer in ((3, b"\5\2"), (7, b"\1\0"), (15, b"\5\0\0\1" + bytes(6))):
                heard.append(self.rfile.read(size))
                self.wfile.write(answer)
            super().handle()

    monkeypatch.setenv("ALL_PROXY", f"socks5://me:pw@127.0.0.1:{serve(handler=Socks)[0]}")
    assert ask(connect("api.test"), "http://api.test/", b"hello") == (200, b"hello")
    assert heard == [b"\5\1\2", b"\1\2me\2pw", b"\5\1\0\3\x08api.test\0\x50"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a socket's owner")
def test_another_user_is_not_served(connect, serve, monkeypatch):
    port, seen = serve()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(ConnectionError):
        ask(connect(f"localhost:{port}"), f"http://localhost:{port}/")
    assert not seen


def test_a_server_that_is_down_is_named(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        status, said = ask(connect(place), f"http://{place}/")
    assert status == 502 and f"{place} is allowed, but could not be reached" in said.decode()


def test_a_login_is_added_inside_a_tunnel_and_goes_only_to_a_trusted_server(
    connect, serve, tmp_path, monkeypatch
):
    trusted, stranger = _certificate(tmp_path / "trusted.pem"), _certificate(tmp_path / "stranger.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))  # For the client.
    logins = SimpleNamespace(
        trust=ssl.create_default_context(cafile=tmp_path / "trusted.pem"),
        certificate=lambda host, port: trusted,
        sign=lambda method, url: (url, {"Authorization": url}),
    )
    for tls, status in ((trusted, 200), (stranger, 502)):
        port, seen = serve(tls)
        client = connect(f"db.test:{port}", f"localhost:{port}", logins=logins, kind=HTTPSConnection)
        client.set_tunnel(f"db.test:{port}")
        assert ask(client, "/pkg", authorization="its own")[0] == status
        expected = [[f"https://db.test:{port}/pkg"]] if tls is trusted else []
        assert [one.headers.get_all("Authorization") for one in seen] == expected


def _certificate(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={file.stem}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("db.test")]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context
