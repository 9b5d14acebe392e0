"""Suites that need a database and variables, and suites that are slow."""

import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.errors import PizarraError
from tests.support import script
from tests.support.api import final, use
from tests.support.world import snapshot, until
from workspace.sandbox import environment
from workspace.sandbox.variables import granted_variables, redact

PASSWORD = "c0rrect/horse-battery"
USES_DATABASE = """\
import os, socket, unittest, urllib.parse


class Case(unittest.TestCase):
    def test_database(self):
        url = urllib.parse.urlparse(os.environ["DATABASE_URL"])
        print("connecting to", url.geturl(), urllib.parse.unquote(url.password), os.environ["TOKEN"])
        with socket.create_connection((url.hostname, url.port)) as connection:
            self.assertEqual(connection.recv(9), b"alone")
"""


@pytest.fixture
def database():
    class Greeter(socketserver.BaseRequestHandler):
        def handle(self):
            server.visits += 1
            self.request.sendall(b"alone")

    with socketserver.TCPServer(("127.0.0.1", 0), Greeter) as server:
        server.visits = 0
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_tasks_reach_a_database_share_one_baseline_and_store_no_secret(world, database):
    world.commit({"test_database.py": USES_DATABASE, ".gitignore": ".env"})
    (world.repo / ".env").write_text('export TOKEN="token-from-the-file" # a comment\r\n')
    address = f"127.0.0.1:{database.server_address[1]}"
    world.env["DATABASE_URL"] = f"postgres://shop:{PASSWORD.replace('/', '%2F')}@{address}/shop"
    world.configure({"network": True, "env": ["DATABASE_URL"], "env_file": ".env", "test_parallel": 1})
    turns = [use("write_file", path="calc.py", content=script.FIXED)]
    turns += [use("run_tests", paths=[path]) for path in ("test_calc.py", "test_database.py", "--pdb")]
    world.roles["builder"] = lambda request: [*turns, final(summary="Done.", blocker=None)][request.turn]
    world.submit("a")
    world.submit("b")
    world.run()
    assert world.branches() == ["pizarra/a", "pizarra/b"]
    # The base once; then, for each task, the builder's one run that reaches it, and the verifier's.
    assert database.visits == 1 + 2 * 2
    _, part, printed, refused = [r.results[0] for r in world.api.of("builder") if r.task == "a" and r.turn]
    assert "Ran 1 test" in part["content"] and refused["is_error"]
    assert "connecting to [DATABASE_URL] [DATABASE_URL] [TOKEN]" in printed["content"]
    kept = [data for data, _ in snapshot(world.board).values()] + [r.text.encode() for r in world.api.seen]
    assert not any(b"horse-battery" in data or b"token-from" in data for data in kept)


def test_a_run_waits_for_its_turn_and_the_wait_is_not_timed(bench, world, monkeypatch):
    world.configure({"test_parallel": 1}, test_timeout_s=600)
    tree, polls, clock = bench.base, [], [0]
    monkeypatch.setattr("workspace.process.awake", lambda: clock[0])
    with ThreadPoolExecutor() as pool:
        with environment.slot(bench.store.folder / "tests", 1, lambda: None):
            waiting = pool.submit(bench.suite(lambda: polls.append(1)).run, tree, "true")
            until(lambda: len(polls) > 3)
            assert not list(world.board.glob("work/checkouts/*"))
            clock[0] += 3600
        assert (waiting.result().ending, waiting.result().seconds) == ("passed", 0)


def test_the_base_runs_once_for_each_commit(bench, world):
    runs = world.folder / "runs"
    world.configure({"test": f"echo >> {runs}; false"}, sandbox="off")
    bench.step({})
    bench.step({"calc.py": script.FIXED})
    assert runs.read_text() == "\n"
    world.commit({"new.txt": ""})
    bench.step({})
    assert runs.read_text() == "\n\n"


@pytest.mark.parametrize(
    ("value", "printed", "stored"),
    [
        ("sk-0123456789abcdef", "assert 'sk-01234567...89abcdef' == 1", "assert '[X]...[X]' == 1"),
        ('back\\slash"é', "'back\\\\slash\"é' back%5Cslash%22%C3%A9", "'[X]' [X]"),
        ("first line\nsecond line", "E   first line\nE   second line", "E   [X]\nE   [X]"),
        ("shop", "user shop in test_shop.py", "user [X] in test_shop.py"),
        ("test", "1 test passed", "1 test passed"),
    ],
)
def test_a_value_is_hidden_in_the_forms_that_runners_print(value, printed, stored):
    assert redact(printed, {"X": value}) == stored


def test_a_missing_env_file_is_named(bench, world):
    world.configure({"env_file": ".env.test"})
    with pytest.raises(PizarraError, match=r"\.env\.test does not exist"):
        granted_variables(bench.policy(), world.repo)
