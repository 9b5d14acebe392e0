"""PostgreSQL: an empty cluster is made once, where no run can see it, and each run gets a copy."""

import os
import shutil
import sys
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from blackboard.removal import remove
from schemas.config import Service
from schemas.errors import PizarraError
from workspace.process import run_bounded
from workspace.sandbox import environment
from workspace.sandbox.network.namespace import python

NOT_AS_ROOT = Path(__file__).with_name("not_as_root.py")
_PASSWORD = "pizarra"  # Any is taken, but some clients insist on having one.
_SETTINGS = (
    "listen_addresses=127.0.0.1,::1",
    "unix_socket_directories=",
    "dynamic_shared_memory_type=mmap",  # In the cluster's folder, so that a kill leaves none behind.
    "shared_buffers=32MB",
    "max_wal_size=64MB",
    "fsync=off",
    "synchronous_commit=off",
    "full_page_writes=off",
)


def words(program: Path, port: int, scripts: Path) -> list[str]:
    """To run beside the cluster, which is the folder `postgres`."""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    return [*_not_as_root(scripts), str(program), "-D", "postgres", "-p", str(port), *settings]


def variables(service: Service, port: int) -> dict[str, str]:
    user, database = _names(service)
    address = f"{quote(user, safe='')}:{_PASSWORD}@localhost:{port}/{quote(database, safe='')}"
    return {
        "DATABASE_URL": f"postgresql://{address}",
        "PGHOST": "localhost",
        "PGPORT": str(port),
        "PGUSER": user,
        "PGPASSWORD": _PASSWORD,
        "PGDATABASE": database,
        "PGSSLMODE": "disable",
    }


def copy_cluster(
    program: Path, service: Service, kept: Path, target: Path, check: Callable[[], None]
) -> None:
    key = ascii((program, program.stat().st_mtime_ns, _names(service)))
    cluster = kept / sha256(key.encode()).hexdigest()[:24]
    if not cluster.exists():
        kept.mkdir(parents=True, exist_ok=True)
        with environment.slot(cluster, 1, check):
            if not cluster.exists():
                unfinished = cluster.with_suffix(".new")
                remove(unfinished)
                _make_cluster(program, service, unfinished, check)
                unfinished.rename(cluster)
    shutil.copytree(cluster, target, copy_function=shutil.copyfile)


def _make_cluster(program: Path, service: Service, folder: Path, check: Callable[[], None]) -> None:
    def run(*command: str) -> None:
        done = run_bounded(list(command), folder.parent, {"PATH": os.defpath}, 120, check)
        if done.code != 0:
            raise PizarraError(f"the service postgres could not make its database:\n{done.output[-2000:]}")

    start = _not_as_root(NOT_AS_ROOT.parent)
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    options = ["--auth=trust", "--encoding=UTF8", f"--locale={locale}", "--no-sync", "--wal-segsize=1"]
    run(*start, str(program.with_name("initdb")), "--username=postgres", *options, str(folder))
    user, database = _names(service)
    statements = ""
    if user != "postgres":
        statements += f"CREATE ROLE {_identifier(user)} SUPERUSER CREATEDB CREATEROLE LOGIN\n"
    if database not in ("postgres", "template1"):
        statements += f"CREATE DATABASE {_identifier(database)} OWNER {_identifier(user)}\n"
    if statements:
        alone = [*start, str(program), "--single", "-F", "-D", str(folder), "-c", "exit_on_error=on"]
        run("/bin/sh", "-c", 'printf %s "$0" | "$@"', statements, *alone, "postgres")


def _names(service: Service) -> tuple[str, str]:
    user = service.user or "postgres"
    return user, service.database or user


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _not_as_root(scripts: Path) -> list[str]:
    if os.geteuid() != 0:
        return []
    return [*python(), str(scripts / NOT_AS_ROOT.name)]
