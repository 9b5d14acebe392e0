import pytest

from agents.workspace import sandbox
from tests.workspace.bench import Bench


@pytest.fixture
def bench(world, monkeypatch):
    monkeypatch.setenv("PATH", world.env["PATH"])
    monkeypatch.setenv("HOME", str(world.home))
    return Bench(world)


@pytest.fixture
def old_bubblewrap(bench, monkeypatch):
    """As bubblewrap was before it had overlays."""
    works = sandbox._works
    monkeypatch.setattr(sandbox, "_works", lambda *extra: not extra and works())
