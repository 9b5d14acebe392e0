"""Every hog here is small, and ends by itself if nothing stops it."""

import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from schemas.config import RunLimits
from tests.support.bench import needs_bubblewrap
from workspace.sandbox import bubblewrap, isolation, landlock, limits
from workspace.sandbox.site import RunSite
from workspace.sandbox.usage import processes

PRELUDE = "import mmap, os, subprocess, sys, tempfile, threading, time\nMB = 10**6\n"
SMALL = RunLimits(memory_mb=100, processes=20, disk_mb=20)
either_way = pytest.mark.parametrize("mode", ["auto", "second", "off"])


def python(code):
    return f"{sys.executable} -S -c {shlex.quote(PRELUDE + code)}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(command, mode, limits=SMALL, name="run", **more):
        if mode == "second":
            if not landlock.works():
                pytest.skip("needs Landlock")
            monkeypatch.setattr(bubblewrap, "works", lambda *extra: False)
            mode = "auto"
        site = RunSite(tmp_path / name, tmp_path / "repo", tmp_path / "board", limits=limits, **more)
        site.checkout.mkdir(parents=True, exist_ok=True)
        return isolation.run(command, site, mode, 60, lambda: None)

    return run


def assert_stopped(done, setting):
    assert setting in done.output.splitlines()[-1]
    assert done.code == 137
    assert "survived" not in done.output


def living(word):
    return [one for one in psutil.process_iter(["cmdline"]) if word in " ".join(one.info["cmdline"] or ())]


ORPHANS = """
for _ in range(4):
    if not os.fork():
        os.setsid()
        if not os.fork():
            os.execve(sys.executable, ["python", "-S", "-c", HOG], ENV)
        os._exit(0)
time.sleep(15)
print("survived")
"""


@either_way
def test_orphans_that_are_each_under_the_limit_are_summed_and_ended(run, tmp_path, mode):
    hog = f"import time; held = b'x' * 40_000_000; time.sleep(15) # {tmp_path}"
    assert_stopped(run(python(f"HOG, ENV = {hog!r}, {{}}{ORPHANS}"), mode), "test_memory_mb")
    psutil.wait_procs(living(hog), timeout=2)
    assert not living(hog)


def test_orphans_are_found_with_what_macos_offers(run, monkeypatch):
    monkeypatch.setattr(processes, "IS_LINUX", False)
    hog = "import time; held = b'x' * 40_000_000; time.sleep(15)"
    assert_stopped(run(python(f"HOG, ENV = {hog!r}, os.environ{ORPHANS}"), "off"), "test_memory_mb")


@either_way
def test_address_space_threads_shared_pages_and_sparse_files_are_free(run, mode):
    code = """
reserved = mmap.mmap(-1, 50_000 * MB, flags=mmap.MAP_PRIVATE, prot=0)
open("sparse", "w").truncate(1000 * MB)
shared = b"x" * 50 * MB
for _ in range(8):
    if not os.fork():
        time.sleep(0.4)
        os._exit(0)
for _ in range(100):
    threading.Thread(target=time.sleep, args=[0.4]).start()
"""
    done = run(python(code), mode)
    assert (done.code, done.output) == (0, "")


@either_way
def test_a_fork_loop_is_ended_whole(run, tmp_path, mode):
    code = f"""# {tmp_path}/loop
for _ in range(7):
    if not os.fork():
        os.setsid()
time.sleep(15)
print("survived")
"""
    assert_stopped(run(python(code), mode), "test_processes")
    psutil.wait_procs(living(f"{tmp_path}/loop"), timeout=2)
    assert not living(f"{tmp_path}/loop")


@either_way
def test_many_processes_one_after_another_are_free(run, mode):
    assert run("for i in $(seq 60); do (sleep 0 &); sleep 0.003; done", mode).code == 0


@either_way
@pytest.mark.parametrize("folder", [".", "$TMPDIR", "$HOME"])
def test_a_run_that_writes_too_much_and_ends_at_once_fails(run, mode, folder):
    assert_stopped(run(f"head -c 25000000 /dev/zero > {folder}/big", mode), "test_disk_mb")


@needs_bubblewrap
def test_shared_memory_and_overlays_count_as_files(run, tmp_path):
    (tmp_path / "packages").mkdir()
    lent = {"node_modules": tmp_path / "packages"}
    command = "head -c 12000000 /dev/zero | tee /dev/shm/big > node_modules/big"
    assert_stopped(run(command, "auto", lent=lent), "test_disk_mb")


@needs_bubblewrap
def test_files_in_memory_name_both_settings(run):
    command = "head -c 40000000 /dev/zero > /tmp/big"
    done = run(command, "auto", RunLimits(memory_mb=30))
    assert_stopped(done, "test_memory_mb")
    assert_stopped(done, "test_disk_mb")


@either_way
@pytest.mark.parametrize(
    "code",
    [
        "for name in range(2000): open(str(name), 'w').close()",
        "file = tempfile.TemporaryFile(dir='.'); file.write(bytes(8 * MB))",
    ],
)
def test_empty_files_and_deleted_ones_count(run, mode, code):
    done = run(python(f"{code}\ntime.sleep(15); print('survived')"), mode, RunLimits(disk_mb=5))
    assert_stopped(done, "test_disk_mb")


def test_without_a_sandbox_a_file_elsewhere_counts_for_what_the_run_wrote(run, tmp_path):
    log = tmp_path / "log"
    log.write_bytes(bytes(25_000_000))
    adding = f"file = open({str(log)!r}, 'ab', 0); file.write(bytes(%d * MB)); time.sleep(%s)"
    assert run(python(adding % (1, 0.3)), "off").code == 0
    assert_stopped(run(python(adding % (25, 15)), "off"), "test_disk_mb")


def test_what_setup_downloads_counts(run, tmp_path):
    (tmp_path / "home").mkdir()
    done = run("head -c 25000000 /dev/zero > ~/big", "auto", home=tmp_path / "home", installs=True)
    assert_stopped(done, "test_disk_mb")


@either_way
def test_the_checkout_and_the_writing_of_others_are_free(run, tmp_path, mode):
    run("true", mode, name="other")  # If this way is missing, it skips before a thread waits for it.
    checkout, home = tmp_path / "run/checkout", tmp_path / "home"
    checkout.mkdir(parents=True)
    home.mkdir()
    (checkout / "data").write_bytes(bytes(25_000_000))

    def other_task():
        run(f"until [ -e {checkout}/began ]; do sleep 0.01; done", "off", name="other")
        Path(home, "download").write_bytes(bytes(25_000_000))
        (checkout / "go").touch()

    other = threading.Thread(target=other_task, daemon=True)
    other.start()
    done = run("exec 5<data; touch began; until [ -e go ]; do sleep 0.01; done; sleep 0.2", mode, home=home)
    other.join()
    assert (done.code, done.output) == (0, "")


@needs_bubblewrap
def test_a_sandbox_that_has_lost_its_parent_ends_with_the_line_to_its_watch():
    untied = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev"]
    inside = limits.once_mounted(["sh", "-c", "setsid sleep 100 & echo up; wait"])
    ours, theirs = socket.socketpair()
    words = ["sh", "-c", 'exec "$@" 8<&0 </dev/null', "sh", *untied, *inside]
    with theirs:
        sandbox = subprocess.Popen(words, stdin=theirs, stdout=subprocess.PIPE)
    with ours:
        assert ours.recv(1) == b"\n"
        ours.sendall(b"\n")
        assert sandbox.stdout.readline() == b"up\n"
    sandbox.communicate(timeout=60)  # The daemon holds the output open for as long as it lives.
    assert sandbox.returncode == 137
