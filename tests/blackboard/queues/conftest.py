import pytest

from tests.support.redis import Redis


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()
