"""What the warden adds to Landlock. The promises that all ways share are in test_promises.py."""

import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.bench import PYTEST
from tests.support.needs import needs
from tests.support.world import write_files
from workspace.sandbox import grants, isolation, landlock, seatbelt
from workspace.sandbox.site import RunSite
from workspace.sandbox.warden import kernel, ruleset

pytestmark = needs("Landlock", landlock.works())
PRELUDE = """
import ctypes, os, resource, signal, socket, subprocess, sys
def refused(act, *arguments, **options):
    try:
        act(*arguments, **options)
    except OSError:
        return
    raise SystemExit(f"allowed: {act} {arguments}")
"""


@pytest.fixture(params=["newest", "Ubuntu 24.04"])
def any_kernel(request, monkeypatch):
    if request.param != "newest":
        version = min(ruleset.version(), 4)
        monkeypatch.setattr(ruleset, "version", lambda: version)


@pytest.fixture
def site(tmp_path, no_bubblewrap):
    folder = tmp_path / "board" / ("long" * 20)
    (folder / "checkout").mkdir(parents=True)
    return RunSite(folder, tmp_path / "repo", tmp_path / "board")


def python(site, script):
    command = f"python3 -c {shlex.quote(PRELUDE + script)}"
    done = isolation.run(command, site, "auto", 60, lambda: None)
    assert done.code == 0, done.output
    return done.output


def test_modes_and_times_change_inside_and_not_outside(site, tmp_path):
    outside = tmp_path / "private"
    outside.write_text("private")
    before = outside.stat()
    script = f"""
os.symlink("{outside}", "link")
handle = os.open("{outside}", os.O_PATH)
for path in ("{outside}", "link", f"/proc/self/fd/{{handle}}"):
    refused(open, path)
    refused(os.chmod, path, 0o777)
    refused(os.utime, path, (1, 1))
    refused(os.chown, path, os.getuid(), -1)
    refused(os.truncate, path, 0)
    refused(os.setxattr, path, "user.a", b"b")
refused(os.link, "{outside}", "hard")
os.utime("link", (5, 5), follow_symlinks=False)
with open("own", "w") as own:
    os.fchmod(own.fileno(), 0o600)
os.chmod("own", 0o751, dir_fd=os.open(".", os.O_RDONLY))
os.utime("own", (1, 2))
"""
    python(site, script)
    own = (site.checkout / "own").stat()
    assert outside.stat().st_ctime_ns == before.st_ctime_ns
    assert (own.st_mode & 0o777, own.st_mtime) == (0o751, 2)


def test_only_its_own_processes_are_in_reach(site, any_kernel):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        script = f"""
refused(os.kill, {other.pid}, signal.SIGTERM)
refused(open, "/proc/{other.pid}/environ")
refused(open, "/proc/{other.pid}/cmdline")
refused(open, f"/proc/self/fd/{{os.open('/proc/{other.pid}/cmdline', os.O_PATH)}}")
assert open("/proc/self/stat").read().startswith(f"{{os.getpid()}} ") and open("/proc/meminfo").read()
assert os.isatty(os.openpty()[1])
refused(os.setpriority, os.PRIO_PROCESS, {other.pid}, 19)
refused(resource.prlimit, {other.pid}, resource.RLIMIT_NOFILE, (9, 9))
for end in (os.kill, os.killpg):
    own = subprocess.Popen(["sleep", "600"], start_new_session=True)
    end(own.pid, signal.SIGTERM)
    assert own.wait() == -signal.SIGTERM
print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
"""
        left = int(python(site, script))
        assert other.poll() is None and not Path(f"/proc/{left}").exists()


def test_only_its_own_servers_are_in_reach(site, tmp_path_factory, any_kernel):
    path, name = str(tmp_path_factory.mktemp("s") / "s"), f"\0pizarra-test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(path, family=socket.AF_UNIX),
        socket.create_server(name, family=socket.AF_UNIX),
    ):
        port = tcp.getsockname()[1]
        script = f"""
os.symlink({path!r}, "link")
for address in ({path!r}, "link", {name!r}):
    refused(socket.socket(socket.AF_UNIX).connect, address)
beside = socket.create_server(("127.0.0.2", {port}))
for host in ("127.0.0.1", "0.0.0.0", "::ffff:127.0.0.1"):
    refused(socket.create_connection, (host, {port}))
refused(socket.socket().sendto, b"x", socket.MSG_FASTOPEN, ("127.0.0.1", {port}))
for family in (socket.AF_INET, socket.AF_UNIX):
    refused(socket.socket, family, socket.SOCK_DGRAM)
own = [(socket.AF_INET, ("", 0)), (socket.AF_UNIX, {name + "-own"!r})]
for family, address in [*own, (socket.AF_UNIX, os.environ["TMPDIR"] + "/s")]:
    server, client = socket.create_server(address, family=family), socket.socket(family)
    client.connect(server.getsockname())
    client.send(b"x")
    assert server.accept()[0].recv(1) == b"x"
print(os.environ["TMPDIR"])
"""
        assert not os.path.lexists(python(site, script).strip())


def test_shared_memory_works_and_is_its_own(site):
    segment = kernel.call("shmget", 0, 64, 0o600)
    name = f"pizarra-test-{os.getpid()}"
    script = f"""
import multiprocessing, multiprocessing.shared_memory as shared
with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
    assert pool.map(abs, manager.list([-1])) == [1]
block = shared.SharedMemory("{name}", create=True, size=8)
assert not os.path.exists("/dev/shm/{name}")
block.unlink()
libc = ctypes.CDLL(None)
assert libc.shmctl({segment}, 0, None) == -1
own = libc.shmget(7, 64, 0o1600)
assert libc.shmat(own, None, 0) != -1
print(own)
"""
    try:
        own = int(python(site, script))
    finally:
        kernel.call("shmctl", segment, 0, 0)
    with pytest.raises(OSError):
        kernel.call("shmctl", own, 0, 0)


def test_settings_above_the_board_read_as_empty(site, tmp_path):
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo/config.toml").write_text("token = 'private'")
    assert python(site, f"print(repr(open('{tmp_path}/.cargo/config.toml').read()))") == "''\n"


def test_pytest_takes_no_project_above_the_board_for_its_root(bench, world, no_bubblewrap):
    write_files(world.board.parent, {"pytest.ini": "[pytest]\naddopts = --nonsense", "conftest.py": "1/0"})
    bench.use({"test_a.py": "def test_a(request): assert request.node.nodeid == 'test_a.py::test_a'"})
    run = bench.run(PYTEST)
    assert run.ending == "passed", run.output


def test_an_editable_install_that_names_the_checkout_in_code_gets_the_change(bench, world, no_bubblewrap):
    repo = bench.use({"lib/shop/__init__.py": "", "lib/shop/cart.py": "V = 0", "more/till.py": "V = 0"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo / ".venv"], check=True)
    hook = f"""
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, path, target=None):
        if name == "shop":
            return spec_from_file_location(name, "{repo}/lib/shop/__init__.py")
sys.meta_path.append(Finder)
sys.path.append("{repo}/more")
"""
    write_files(next(repo.glob(".venv/lib/*/site-packages")), {"hook.py": hook, "hook.pth": "import hook"})
    edits = {"lib/shop/cart.py": "V = 1", "more/till.py": "V = 2"}
    run = bench.run("python -c 'import shop.cart, till; print(shop.cart.V, till.V)'", edits)
    assert run.output == "1 2\n"


def test_what_setup_downloaded_is_lent_and_its_links_are_not_followed(bench, world, no_bubblewrap):
    (world.home / "private").mkdir()
    setup = "mkdir -p ~/.m2/a ~/.cache/uv && echo jar > ~/.m2/a/b && echo rc > ~/.toolrc"
    world.configure({"setup": f"{setup} && ln -s {world.home} ~/link"})
    look = "cat ~/.m2/a/b ~/.toolrc && touch ~/.m2/lock ~/.toolrc && ! touch ~/.m2/a/c && ! ls ~/link/"
    look += " && mkdir -p ~/.cache/uv/lock"
    assert bench.run(f"({look}) 2>/dev/null && echo done").output == "jar\nrc\ndone\n"


@needs("/etc/shells", Path("/etc/shells").is_file())
def test_the_machines_settings_read_as_empty_unless_they_are_granted(site):
    script = """
assert open("/etc/shells").read() == "" and "root" in open("/etc/passwd").read()
refused(open, "/etc/shadow")
refused(open, "/etc/shells", "r+")
"""
    python(site, script)


def test_a_run_that_fails_on_tmp_is_told_why(site, tmp_path):
    def is_told(command):
        return "$TMPDIR" in isolation.run(command, site, "auto", 60, lambda: None).output

    assert is_told("mktemp -p /tmp") and is_told("mktemp -p /var/tmp")
    assert not is_told(f"touch {site.board}/file")


def test_a_folder_around_the_board_and_the_repository_is_granted_without_them(site, tmp_path):
    for name in ("repo", "neighbour"):
        (tmp_path / name).mkdir(exist_ok=True)
    (tmp_path / "link").symlink_to(site.repo)
    around = RunSite(site.folder, site.repo, site.board, readable=(tmp_path,))
    granted = grants.of("true", around, {"PATH": "/usr/bin"}, ())
    assert tmp_path / "neighbour" in granted.readable
    for private in (site.repo, site.board, Path.home()):
        assert not any(private.is_relative_to(folder) for folder in granted.readable)


def test_seatbelt_gets_the_same_grants_and_no_path_as_a_rule():
    odd = Path('/a") (allow default) ("')
    *values, _, rules = seatbelt.words(grants.Grants([odd], [Path("/own")], network=False, ports=[8080]))
    assert values[1:] == ["-D", f"P0={odd}", "-D", "P1=/own"] and "allow default" not in rules
    assert [rule.count("P1") for rule in rules.splitlines() if "file-write*" in rule] == [1]
    assert '"localhost:8080"' in rules and "*:*" not in rules
