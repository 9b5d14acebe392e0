import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import project_python
from tests.support.bench import HAS_SANDBOX, Bench
from tests.support.needs import EVERYTHING
from tests.support.world import ROOT, World, clean_env
from workspace.sandbox import bubblewrap, landlock, seatbelt

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Version managers find their toolchains through HOME, which the tests replace.
for _variable, _folder in (("PYENV_ROOT", ".pyenv"), ("RUSTUP_HOME", ".rustup")):
    if (Path.home() / _folder).is_dir():
        os.environ.setdefault(_variable, str(Path.home() / _folder))


def pytest_addoption(parser):
    parser.addoption("--no-processes", action="store_true", help="run only the tests that start no process")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--no-processes"):
        return
    config.hook.pytest_deselected(items=[item for item in items if "world" in item.fixturenames])
    items[:] = [item for item in items if "world" not in item.fixturenames]

    # Any other test shows that it is one by trying, so no list of them needs to be kept.
    def skip_at_a_process(event, arguments):
        if event in ("subprocess.Popen", "os.fork", "os.forkpty") and "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip("it starts a process")

    sys.addaudithook(skip_at_a_process)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # Many tests wait on a timer, which leaves a core free.


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks through all that was imported.


@pytest.fixture(scope="session", autouse=True)
def preloaded(pytestconfig):
    if pytestconfig.getoption("--no-processes"):
        yield
        return
    # Not under pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        World.preloaded = f"{folder}/socket"
        command = [sys.executable, "-m", "tests.support.preloaded", World.preloaded]
        env = clean_env(folder) | {"OPENBLAS_NUM_THREADS": "1", "ROOM_FOR_TITLES": " " * 1000}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=ROOT, env=env, **pipes) as server:
            World.project_python = project_python.make(Path(folder).resolve() / "python")
            # Also for tests with no world. A version manager's `python3` is a script, and slow to start.
            os.environ["PATH"] = f"{World.project_python}:{os.environ['PATH']}"
            assert server.stdout.readline() == b"ready\n"
            yield


@pytest.fixture(autouse=True)
def no_real_home_or_key(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(
            ("ANTHROPIC_", "OPENAI_", "CLAUDE", "PIZARRA_BOARD", "XDG_", "GITHUB_", "GH_", "GITEA_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def world(tmp_path):
    if not HAS_SANDBOX and not EVERYTHING:
        pytest.skip("no sandbox works here, so Pizarra would refuse to start")
    made = World(tmp_path.resolve())
    yield made
    made.close()
    assert not made.api.rejected


@pytest.fixture
def bench(world, monkeypatch):
    monkeypatch.setenv("PATH", world.env["PATH"])
    monkeypatch.setenv("HOME", str(world.home))
    return Bench(world)


@pytest.fixture
def old_bubblewrap(bench, monkeypatch):
    """As bubblewrap was before it had overlays."""
    works = bubblewrap.works
    monkeypatch.setattr(bubblewrap, "works", lambda *extra: not extra and works())


@pytest.fixture
def no_bubblewrap(bench, world, monkeypatch):
    """As on a stock Ubuntu 24.04: it is installed and may not run. Also for the world's processes."""
    if not (landlock.works() or seatbelt.works() or EVERYTHING):
        pytest.skip("Landlock is missing or cannot run")
    bench.program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setenv("PATH", world.env["PATH"])
    monkeypatch.setattr(bubblewrap, "works", lambda *extra: False)
