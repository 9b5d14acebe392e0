"""Finds the programs of the built-in services, which packages often keep off PATH."""

import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from schemas.config import Service
from workspace.process import run_utility
from workspace.sandbox import toolchains

_BREWS = ("opt/homebrew", "usr/local", "home/linuxbrew/.linuxbrew")
_POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "usr/local/pgsql/bin",
    *(f"{brew}/opt/postgresql*/bin" for brew in _BREWS),
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_PACKAGES = {"postgres": ("postgresql", "postgresql"), "redis": ("redis-server", "redis")}


def missing(name: str, service: Service) -> str | None:
    """Why the service cannot start, with the remedy. A `start` may need `setup`, so only a run can tell."""
    if service.start or find(name):
        return None
    debian, brew = _PACKAGES[name]
    install = f"brew install {brew}" if sys.platform == "darwin" else f"sudo apt install {debian}"
    return (
        f"the service {name} needs a server program that is not on this machine. Install it (`{install}`), "
        "or put its folder on PATH"
    )


def find(name: str) -> Path | None:
    if name == "postgres":
        return _postgres()
    return _on_path("redis-server") or _on_path("valkey-server")


def stamp(services: dict[str, Service]) -> str:
    """Changes when a built-in service's program does."""
    found = [find(name) for name, service in services.items() if not service.start]
    return ascii([(program, program.stat().st_mtime_ns) for program in found if program])


def _on_path(name: str) -> Path | None:
    folders = toolchains.search_path()
    if conda := os.environ.get("CONDA_PREFIX"):
        folders.append(f"{conda}/bin")
    found = shutil.which(name, path=":".join(folders))
    return Path(found) if found else None


def _postgres() -> Path | None:
    """The one on PATH, or else the newest."""
    folders = []
    if chosen := _on_path("postgres"):
        folders.append(chosen.resolve().parent)
    for pattern in _POSTGRES_FOLDERS:
        folders += sorted(Path("/").glob(pattern), key=_version, reverse=True)
    for folder in folders:
        if _has_server(folder):
            return folder / "postgres"
    if pg_config := _on_path("pg_config"):
        with suppress(OSError):
            folder = Path(os.fsdecode(run_utility(str(pg_config), "--bindir", limit_s=10).strip()))
            if _has_server(folder):
                return folder / "postgres"
    return None


def _has_server(folder: Path) -> bool:
    """A client's package has the same folder, without these."""
    return all(os.access(folder / name, os.X_OK) for name in ("postgres", "initdb"))


def _version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(folder))]
