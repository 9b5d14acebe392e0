"""Every run has services of its own, and `prepare` runs before its command."""

import socket
import sys
from pathlib import Path

import msgspec
import pytest

from agents.roles import verifier
from pizarra.setup.doctor import examine
from schemas.config import RepoConfig
from tests.support.bench import needs_bubblewrap
from tests.support.needs import needs
from workspace.sandbox.commands import run_on
from workspace.sandbox.services import ports, programs

needs_postgres = needs("postgres", bool(programs.find("postgres")))
USER, DATABASE = "o'hara\"; --", "shop $(id)"
ASKS_REDIS = """\
import os, socket
client = socket.create_connection(("localhost", int(os.environ["REDIS_URL"].split(":")[2][:-2])))
for words in (b"*2\\r\\n$4\\r\\nAUTH\\r\\n$3\\r\\nany\\r\\n", b"INCR visits\\r\\n"):
    client.sendall(words)
    print(client.recv(99).decode().strip())
"""


@pytest.fixture
def users_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


@needs_postgres
@needs("redis-server")
@pytest.mark.parametrize("way", [pytest.param("bubblewrap", marks=needs_bubblewrap), "second"])
def test_a_run_gets_its_own_servers_at_the_port_of_the_users(request, bench, world, users_server, way):
    if way == "second":
        request.getfixturevalue("no_bubblewrap")
    postgres = {"user": USER, "database": DATABASE, "port": users_server}
    settings = {"services": {"postgres": postgres, "redis": {}}, "network": [f"localhost:{users_server}"]}
    world.configure(settings | {"prepare": "psql -Xc 'create table orders ()'"})
    asks = "psql -XAt \"$DATABASE_URL\" -c 'select user, current_database(), count(*) from orders'"
    for _ in range(2 if way == "bubblewrap" else 1):
        run = bench.run(f"{asks} && python ask.py", {"ask.py": ASKS_REDIS})
        assert run.output.splitlines() == [f"{USER}|{DATABASE}|0", "+OK", ":1"]


@needs_postgres
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can close a port to a run")
def test_without_a_sandbox_the_users_port_is_closed_and_a_kill_leaves_nothing(bench, world, users_server):
    (world.repo / ".env").write_text(f"DATABASE_URL=postgresql://postgres@localhost:{users_server}/postgres")
    world.configure({"services": {"postgres": {"port": users_server}}, "env_file": ".env"}, sandbox="off")
    command = f"psql -X -h 127.0.0.1 -p {users_server} 2>&1 | grep -c -e denied; "
    command += "psql -XAt $DATABASE_URL -c \"select pg_read_file('postmaster.pid')\"; kill -9 $PPID"
    refusals, *lines = bench.run(command).output.splitlines()
    assert refusals == "1"
    segments = [row.split() for row in Path("/proc/sysvipc/shm").read_text().splitlines()]
    assert lines[6].split() not in [row[:2] for row in segments]


def test_a_service_of_the_projects_learns_its_port(bench, world):
    start = "python -m http.server --bind 127.0.0.1 $PORT"
    world.configure({"services": {"file-store": {"start": start, "port": 8099}}})
    fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    run = bench.run(f'python -c "{fetch}" http://127.0.0.1:$FILE_STORE_PORT/note', {"note": "hello"})
    assert run.output == "hello\n"


def test_a_broken_prepare_is_red_on_the_change_and_stops_the_task_on_the_base(bench, world):
    world.commit({"migrate.sh": ":"})
    world.configure({"prepare": "sh migrate.sh", "checks": ["true"]})
    step = bench.step({"migrate.sh": "echo no such column; exit 127"})
    verified = verifier.verify(step)
    assert (verified.result, verified.run.outcome) == ("failed", "failed")
    assert "no such column" in bench.log(verified) and not verified.findings

    world.configure({"prepare": "echo no such table; false"})  # The base's kept run no longer counts.
    world.submit("a", skip_gates=False)
    world.run(code=3)
    assert not world.api.seen
    (escalation,) = (world.board / "needs-you").glob("*.md")
    assert "no such table" in escalation.read_text() and "go on" in escalation.read_text()


def test_a_broken_prepare_goes_back_in_a_project_without_tests(bench, world):
    world.configure({"test": "", "prepare": "! grep broken notes.txt"})
    (found,) = bench.verify({"notes.txt": "broken migration"}).findings
    assert "broken migration" in found.lines and found.command == "prepare"


def test_an_agents_command_runs_after_a_broken_prepare(bench, world):
    world.configure({"prepare": "echo two heads; false"})
    output = run_on(bench.suite().sandbox, bench.draft(), "echo merged").finished.output
    assert output.startswith("two heads") and output.endswith("merged\n")


def test_a_service_that_cannot_come_up_is_named(bench, world, monkeypatch):
    world.configure({"services": {"mail": {"start": "no-such-mailer $PORT", "port": 1025}}})
    run = bench.run("true")
    assert run.unready == "services" and "the service mail ended with exit code 127" in run.output
    monkeypatch.setattr(programs, "find", lambda name: None)
    world.configure({"services": {"redis": {}}})
    (check,) = [one for one in examine(bench.board, live=False) if one.name == "services"]
    assert "install redis" in check.problem


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("URL", "postgresql+psycopg://a:b@localhost/shop", "postgresql+psycopg://a:b@localhost:7/shop"),
        ("URL", "jdbc:postgresql://[::1]:5432/shop", "jdbc:postgresql://[::1]:7/shop"),
        ("DSN", "host=127.0.0.1 port=5432", "host=127.0.0.1 port=7"),
        ("DB_PORT", "5432", "7"),
        ("URL", "http://localhost:54321", "http://localhost:54321"),
        ("URL", "postgres://db.example.com:5432/shop", "postgres://db.example.com:5432/shop"),
    ],
)
def test_granted_variables_follow_a_service_to_its_free_port(name, given, wanted):
    assert ports.redirected({name: given}, 5432, 7) == {name: wanted}


@pytest.mark.parametrize(
    ("services", "cause"),
    [
        ({"mysql": {}}, "needs `start` and `port`"),
        ({"postgres": {}, "redis": {"port": 5432}}, "both use port 5432"),
        ({"../x": {"start": "x", "port": 1}}, "letters, digits"),
        ({"postgres": {"user": "a\nb"}}, "printable"),
        ({"redis": {"user": "a"}}, "only for postgres"),
    ],
)
def test_bad_services_are_refused(services, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert({"services": services}, RepoConfig)
