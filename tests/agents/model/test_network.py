import ssl
import subprocess

import pytest

from agents.model import claude_clients, network
from agents.model.interface import CallError
from tests.support.calling import send
from tests.support.proxy import Proxy, closed_address


@pytest.fixture(params=["anthropic", "openai"])
def settings(request, api, monkeypatch):
    # So that the loopback server stands for a remote one, which is reached through a proxy.
    monkeypatch.setattr(network, "is_loopback", lambda url: False)
    return {"backend": request.param, "base_url": api.url, "models": {"default": "claude-sonnet-5-6"}}


def unbilled(settings):
    with pytest.raises(CallError) as raised:
        send(**settings)
    assert not raised.value.billed
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "scheme"), [("ALL_PROXY", "socks5://"), ("all_proxy", "socks://"), ("HTTP_PROXY", "")]
)
def test_a_proxy_carries_the_call(api, settings, monkeypatch, name, scheme):
    with Proxy(api.server_port) as proxy:
        monkeypatch.setenv(name, scheme + proxy.address)
        assert (send(**settings).text, proxy.relayed) == ("Hi", 1)


@pytest.mark.parametrize("scheme", ["socks5", "http", "socks4"])
def test_a_proxy_that_is_down_or_unknown_is_named_without_its_password(settings, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://user:hunter2@{closed_address()}")
    said = unbilled(settings)
    assert "proxy in ALL_PROXY" in said and "hunter2" not in said


@pytest.mark.parametrize(("scheme", "target"), [("socks5", "http"), ("http", "http"), ("http", "https")])
def test_a_proxy_that_refuses_is_named(api, settings, monkeypatch, scheme, target):
    url = api.url.replace("http", target)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
    with Proxy(api.server_port, b"HTTP/1.1 407 Login\r\ncontent-length: 0\r\n\r\n") as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
        assert "proxy in ALL_PROXY" in unbilled(settings | {"base_url": url})


def test_a_local_server_is_reached_past_any_proxy(api, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://{closed_address()}")
    assert send(backend="openai", base_url=api.url, models={"default": "m"}).text == "Hi"


@pytest.mark.parametrize("key", ["sk-one\nsecret", "sk-secret…"])
def test_a_key_that_cannot_be_sent_costs_nothing_and_is_not_shown(settings, monkeypatch, key):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, key)
    said = unbilled(settings)
    assert "_API_KEY" in said and "secret" not in said


def test_an_unknown_certificate_is_named_with_a_remedy_that_works(api, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url.replace("http", "https"))
    assert "set SSL_CERT_FILE" in unbilled({})
    claude_clients.for_anthropic.cache_clear()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert "SSL_CERT_FILE" in unbilled({})
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert send().text == "Hi"
