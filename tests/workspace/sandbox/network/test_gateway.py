"""Runs with a list of places. Every server is the test's own, and no name is really looked up."""

import asyncio
import shlex
import threading

import pytest

from tests.support.bench import needs_bubblewrap
from tests.support.needs import needs
from workspace.sandbox import bubblewrap, isolation, landlock
from workspace.sandbox.network.streams import Stream
from workspace.sandbox.site import RunSite

# Only a network of the run's own can show a client other names and addresses.
only_bubblewrap = pytest.mark.parametrize("way", [pytest.param("bubblewrap", marks=needs_bubblewrap)])
CLIENT = """
import http.client, os, socket, sys, urllib.error, urllib.parse, urllib.request
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc
for word in sys.argv[1:]:
    how, _, place = word.partition("=")
    try:
        client = http.client.HTTPConnection(place if how == "raw" else proxy, timeout=20)
        if how == "tunnel":
            client.set_tunnel(place)
        client.request("GET", f"http://{place}/{how}" if how == "plain" else f"/{how}")
        print(word, client.getresponse().status)
    except OSError:
        print(word, "failed")
"""


@pytest.fixture(
    params=[
        pytest.param("bubblewrap", marks=needs_bubblewrap),
        pytest.param("landlock", marks=needs("Landlock", landlock.works())),
    ]
)
def way(request, monkeypatch):
    if request.param == "landlock":
        monkeypatch.setattr(bubblewrap, "works", lambda *_: False)
    return request.param


@pytest.fixture
def run(tmp_path, way):
    def run(*attempts, **settings):
        site = RunSite(tmp_path / ("deep" * 30), tmp_path / "repo", tmp_path / "board", **settings)
        site.checkout.mkdir(parents=True, exist_ok=True)
        command = shlex.join(["python3", "-S", "-c", CLIENT, *attempts])
        done = isolation.run(command, site, "required", 60, lambda: None)
        assert done.code == 0, done.output
        return done, [line.split()[1] for line in done.output.splitlines()[: len(attempts)]]

    return run


def test_a_run_reaches_the_listed_port_and_no_other(run, serve):
    (granted, seen), (other, unseen) = serve(), serve()
    attempts = [f"{how}=localhost:{port}" for port in (granted, other) for how in ("raw", "plain", "tunnel")]
    done, results = run(*attempts, f"raw=127.0.0.1:{granted}", network=(f"localhost:{granted}",))
    assert results == ["200", "200", "200", "failed", "403", "failed", "200"]
    assert ([request.path for request in seen], unseen) == (["/raw", "/plain", "/tunnel", "/raw"], [])
    assert done.refused == (f"localhost:{other}",)
    assert f'network = ["localhost:{other}"]' in done.output
    assert not any(thread.name == "gateway" for thread in threading.enumerate())


@only_bubblewrap
def test_a_name_that_leads_to_this_machine_needs_the_address_too(run, serve):
    port, seen = serve()
    attempts = [f"{how}=db.test:{port}" for how in ("raw", "plain")]
    done, results = run(*attempts, network=("db.test", f"db.test:{port}"))
    assert (results, seen) == (["failed", "403"], [])
    assert "db.test leads to 127.0.0.1" in done.output
    _, results = run(*attempts, network=(f"db.test:{port}", *done.refused))
    assert results == ["200", "200"]


def test_what_a_setup_learns_is_enough_for_the_next_and_no_more(run, serve):
    (port, _), (other, unseen) = serve(), serve()
    first, results = run(f"tunnel=db.test:{port}", network=(), learns=True, installs=True)
    assert results == ["200"]
    attempts = (f"tunnel=db.test:{port}", f"plain=localhost:{other}")
    second, results = run(*attempts, network=first.reached, installs=True)
    assert (results, unseen) == (["200", "403"], [])
    assert f'registries = ["localhost:{other}"]' in second.output


@only_bubblewrap
def test_a_low_port_and_an_address_need_no_proxy_in_the_client(run, serve, monkeypatch):
    port, _ = serve()
    dialled = []

    async def to_the_tests_server(addresses, asked_port):
        dialled.append((str(addresses[0]), asked_port))
        return Stream(*await asyncio.open_connection("127.0.0.1", port))

    monkeypatch.setattr("workspace.sandbox.network.dialer._first_to_answer", to_the_tests_server)
    _, results = run("raw=localhost:80", "raw=192.0.2.7:5432", network=("localhost:80", "192.0.2.7:5432"))
    assert results == ["200", "200"]
    assert dialled == [("127.0.0.1", 80), ("192.0.2.7", 5432)]


def test_the_setting_reaches_a_test_run_and_a_direct_attempt_gets_a_hint(bench, world, serve, way):
    (granted, _), (other, _) = serve(), serve()
    world.configure({"network": [f"localhost:{granted}"]})
    code = f"import socket; [print(socket.create_connection(('localhost', p))) for p in ({granted}, {other})]"
    output = bench.run(f'echo offline=$CARGO_NET_OFFLINE; python3 -S -c "{code}"').output
    assert output.count("raddr=") == 1 and "ConnectionRefusedError" in output and "offline=true" in output
    assert f"could reach only localhost:{granted}. `network`" in output
