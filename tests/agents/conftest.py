import pytest

from agents.workspace.sandbox import isolation
from tests.support.bench import Bench


@pytest.fixture
def bench(world, monkeypatch):
    monkeypatch.setenv("PATH", world.env["PATH"])
    monkeypatch.setenv("HOME", str(world.home))
    return Bench(world)


@pytest.fixture
def old_bubblewrap(bench, monkeypatch):
    """As bubblewrap was before it had overlays."""
    works = isolation._works
    monkeypatch.setattr(isolation, "_works", lambda *extra: not extra and works())
