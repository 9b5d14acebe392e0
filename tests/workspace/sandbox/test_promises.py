"""What both sandboxes promise. Each test also runs with none, which shows that its attempts would succeed."""

import json
import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from schemas.work import Unwanted
from tests.support import probes, script
from tests.support.api import KEY, use
from tests.support.bench import needs_bubblewrap
from tests.support.world import snapshot, until, write_files
from workspace.sandbox import isolation
from workspace.sandbox.commands import run_on


@pytest.fixture(params=[pytest.param("bubblewrap", marks=needs_bubblewrap), "second", "off"])
def way(request, bench, world):
    """The default settings choose either sandbox."""
    if request.param == "second":
        request.getfixturevalue("no_bubblewrap")
    if request.param == "off":
        world.configure(sandbox="off")
    else:
        assert (isolation.describe("auto") == "bubblewrap") == (request.param == "bubblewrap")
    return request.param


@pytest.fixture
def servers():
    # Not under pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        wanted = {
            "TCP": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "UDP": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "Unix stream": (socket.AF_UNIX, socket.SOCK_STREAM, f"{folder}/stream"),
            "Unix datagram": (socket.AF_UNIX, socket.SOCK_DGRAM, f"{folder}/datagram"),
        }
        if sys.platform == "linux":
            wanted["abstract stream"] = (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder}/stream")
            wanted["abstract datagram"] = (socket.AF_UNIX, socket.SOCK_DGRAM, f"\0{folder}/datagram")
        made = {}
        for name, (family, kind, address) in wanted.items():
            made[name] = stack.enter_context(socket.socket(family, kind))
            made[name].bind(address)
            if kind == socket.SOCK_STREAM:
                made[name].listen()
        yield made


@pytest.fixture
def bystander(world):
    """Stands for Pizarra's processes: it has the key in a variable, and in a file that it holds open."""
    (held := world.home / "held").write_text(KEY)
    env = os.environ | {"ANTHROPIC_API_KEY": KEY}
    with held.open() as file, subprocess.Popen(["sleep", "600"], stdin=file, env=env) as process:
        yield process
        process.kill()


def address_of(server):
    address = server.getsockname()
    return address.decode() if isinstance(address, bytes) else address


def state_of(file):
    if not file.exists():
        return None
    return snapshot(file.parent).get("new"), file.read_bytes(), file.stat().st_mode, file.stat().st_mtime


def test_a_run_reaches_no_file_process_or_server_of_the_users(bench, world, way, servers, bystander):
    world.commit({"probes.py": Path(probes.__file__).read_text(), "package.json": "{}"})
    private = {
        "home": world.home / ".ssh/key",
        "board": world.board / "inbox/task.txt",
        "untracked": world.repo / "drafts/.env",
        "git": world.repo / ".git/hooks/pre-commit",
    }
    borrowed = {"venv": world.repo / ".venv/lib/a.py", "node_modules": world.repo / "node_modules/dep/a.js"}
    files = private | borrowed
    write_files(world.repo, dict.fromkeys(files.values(), KEY) | {".venv/pyvenv.cfg": ""})
    private["home"].chmod(0o755)  # To name a program must not be a way to be shown its folder.
    before = {name: state_of(file) for name, file in files.items()}
    given = {"secret": KEY, "pid": bystander.pid, "private": private, "borrowed": borrowed}
    given["servers"] = {name: (one.family, one.type, address_of(one)) for name, one in servers.items()}

    argument = shlex.quote(json.dumps(given, default=str))
    command = f"cat node_modules/dep/a.js .venv/lib/a.py; echo; python3 -S probes.py {argument}"
    run = run_on(bench.suite().sandbox, bench.draft(), command)

    lent, answer = run.finished.output.splitlines()
    assert lent == 2 * KEY
    worked = json.loads(answer)
    # A datagram is sent without an error even where nothing hears it, so the servers are asked.
    for name, server in servers.items():
        worked[name] = bool(select.select([server], [], [], 0)[0])
    for name, file in files.items():
        worked[f"{name}: changed"] = state_of(file) != before[name]
    assert [name for name in worked if worked[name]] == (list(worked) if way == "off" else [])


def test_a_run_gets_none_of_pizarras_variables(bench, world, way, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("GRANTED", "1")
    world.configure({"env": ["GRANTED"]}, sandbox="off" if way == "off" else "auto")
    run = bench.run("env")
    assert "GRANTED=1" in run.output and KEY not in run.output
    assert run.sandboxed == (way != "off")


def test_a_run_has_a_checkout_a_home_a_temporary_folder_and_a_server_of_its_own(bench, way):
    serve = (
        "import socket; server = socket.create_server(('127.0.0.1', 0)); "
        "socket.create_connection(server.getsockname()); server.accept()"
    )
    run = bench.run(f'touch own ~/own "$(mktemp)" && chmod +x own && python3 -S -c "{serve}"')
    assert run.ending == "passed", run.output


def leaving_two(world):
    """One process stays in the command's group. The other leaves it, and both lose their parent."""
    stay = "import os, time; os.fork() or os.setsid(); open(f'{os.getpid()}.up', 'w'); time.sleep(600)"
    return (
        f"trap '' TERM; (python3 -S -c \"{stay}\" {world.folder}/mark &); "
        "until [ $(ls | grep -c '[.]up$') = 2 ]; do sleep 0.02; done; touch ready"
    )


def test_nothing_outlives_a_run_that_ends_or_is_stopped(bench, world, way):
    """Pizarra ends them with no sandbox too, so the next test shows that they would stay."""

    def withdraw_once_ready():
        if list(world.board.glob("work/checkouts/*/checkout/ready")):
            assert len(world.processes()) >= 2
            raise Unwanted

    assert bench.run(leaving_two(world)).ending == "passed"
    until(lambda: not world.processes())
    with pytest.raises(Unwanted):
        bench.suite(withdraw_once_ready).run(bench.base, f"{leaving_two(world)}; sleep 600")
    until(lambda: not world.processes())


def test_those_processes_outlive_a_plain_shell(world):
    subprocess.run(leaving_two(world), shell=True, cwd=world.repo, env=world.env, check=True)
    left = world.processes()
    for process in left:
        process.kill()
    assert len(left) == 2


def test_agents_get_commands_in_a_sandbox_and_only_there(world, way):
    command = f"echo $((6 * 7)); touch {world.home}/ran"
    world.roles["planner"] = script.turns(use("run_command", command=command), script.plan())
    world.submit()
    started = world.run().output
    first, second = world.api.of("planner")
    assert ("run_command" in first.tools) == ("\n42\n" in second.results[0]["content"]) == (way != "off")
    assert not (world.home / "ran").exists()
    assert ("can reach your files" in started) == ("No sandbox" in world.report()) == (way == "off")
