"""Confines a run with Landlock and a filter on system calls. It needs no namespace and no system package."""

import fcntl
import marshal
import os
import secrets
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from schemas.errors import PizarraError
from workspace.process import run_bounded
from workspace.sandbox import grants
from workspace.sandbox.site import Launch, RunSite
from workspace.sandbox.warden import kernel, ruleset
from workspace.sandbox.warden.orders import Orders

_ORDERS = "warden.orders"
_START = "import sys; sys.path += [sys.argv.pop(1)]; from workspace.sandbox.warden import main; main.main()"
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/tty"]
_KERNEL = ["/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage"]
# Tools look for these in every folder above theirs, and stop at one that they cannot read. So it is empty.
_SOUGHT_UPWARDS = (
    *(".cargo/config", ".cargo/config.toml", "rustfmt.toml", ".rustfmt.toml", ".editorconfig"),
    *("pyproject.toml", "setup.cfg", "tox.ini", "uv.toml", "ruff.toml", ".python-version", ".tool-versions"),
)
# The path of a Unix socket holds 107 bytes, and programs make theirs in the temporary folder.
_LONGEST_TMP = 60


def launch(command: str, shell: list[str], site: RunSite, ports: tuple[int, ...]) -> Launch:
    (site.folder / "shm").mkdir(exist_ok=True)
    env = grants.furnish(site)
    orders = _orders(grants.of(command, site, env, ports), site.folder)
    orders["blanks"] = _settings_above(site)
    if len(os.fsencode(orders["tmp"])) > _LONGEST_TMP:
        env["TMPDIR"] = orders["short_tmp"] = f"/tmp/pizarra-{secrets.token_hex(6)}"
    env["JAVA_TOOL_OPTIONS"] += f' -Djava.io.tmpdir="{env["TMPDIR"]}"'  # Java ignores the variable.
    return Launch([*_warden(orders, site.folder), *shell], env, partial(_wait_for_end, site))


def _wait_for_end(site: RunSite) -> None:
    """After a run is stopped, its warden takes a moment to end what is left."""
    with suppress(OSError), (site.folder / _ORDERS).open("rb") as orders:
        for _ in range(500):
            try:
                fcntl.flock(orders, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                time.sleep(0.01)


@cache
def works() -> bool:
    """A container may forbid a call that the warden needs, so it is tried."""
    if sys.platform != "linux" or not kernel.IS_KNOWN or ruleset.version() < ruleset.OLDEST:
        return False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "tmp").mkdir()
        orders = _orders(grants.Grants([Path("/")], [folder / "tmp"], network=False, ports=[]), folder)
        trial = [*_warden(orders, folder), "/bin/sh", "-c", "touch tmp/a && chmod 600 tmp/a && ! touch b"]
        done = run_bounded(trial, folder, {"PATH": f"{os.defpath}:{os.getenv('PATH')}"}, 60, lambda: None)
    if done.code is None:
        raise PizarraError("the Landlock sandbox did not end within 60 s when it was tried")
    return done.code == 0


def _orders(granted: grants.Grants, folder: Path) -> Orders:
    return Orders(
        readable=[*map(str, granted.readable), *_KERNEL],
        writable=list(map(str, granted.writable)),
        devices=_DEVICES,
        network=granted.network,
        ports=granted.ports,
        shared_memory=str(folder.resolve() / "shm"),
        blanks=[],
        short_tmp="",
        tmp=str(folder / "tmp"),
        abi=ruleset.version(),
    )


def _warden(orders: Orders, folder: Path) -> list[str]:
    (folder / _ORDERS).write_bytes(marshal.dumps(dict(orders)))
    # It starts unconfined, in the checkout, so no variable and no folder may decide what it imports.
    return [sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[2]), str(folder / _ORDERS)]


def _settings_above(site: RunSite) -> list[str]:
    files = [str(above / name) for above in site.folder.resolve().parents for name in _SOUGHT_UPWARDS]
    return [file for file in files if os.access(file, os.F_OK)]
