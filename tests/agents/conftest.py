import os

import pytest

from agents.model import chat, claude_clients
from tests.support.api import Api, Say
from tests.support.calling import dummy_access, is_inherited_access


def forget_clients():
    for made in (claude_clients.for_anthropic, claude_clients.for_bedrock, claude_clients.for_vertex):
        made.cache_clear()
    chat.client.cache_clear()
    chat.quirks_of.cache_clear()


@pytest.fixture
def api(monkeypatch):
    server = Api({"builder": Say("Hi")})
    for name in filter(is_inherited_access, list(os.environ)):
        monkeypatch.delenv(name)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):  # Each new client would spend most of a test reading them.
        monkeypatch.delenv(name, raising=False)
    for name, value in dummy_access(server.url).items():
        monkeypatch.setenv(name, value)
    forget_clients()
    yield server
    forget_clients()
    server.close()
    assert not server.rejected
