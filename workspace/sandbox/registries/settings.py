"""What the package managers' settings say, split into what `setup` may see and what it may not."""

import os
import posixpath
import re
import shutil
import tomllib
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from workspace.git import paths
from workspace.git.store import Store
from workspace.process import run_bounded

# All that `Settings.files` may hold. They are written anew for each run.
SETTINGS_FILES = (
    *(".config/pip/pip.conf", ".config/uv/uv.toml", ".npmrc", ".yarnrc.yml"),
    *(".cargo/config.toml", ".m2/settings.xml"),
)
_URL = re.compile(r"https?://[^\s\"'<>,|]+")
_LOGIN_IN_URL = re.compile(r"(https?://)([^/\s]*)@")
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int

    @property
    def place(self) -> str:
        """As `registries` spells it."""
        if ":" in self.host:
            return f"[{self.host}]:{self.port}"
        return f"{self.host}:{self.port}"


def origin(url: str) -> Origin | None:
    """None for anything but a web address. `git+https://` and cargo's `sparse+https://` count."""
    try:
        parts = urlsplit(url.strip())
        scheme = parts.scheme.rpartition("+")[2]
        if scheme in _PORTS and re.fullmatch(r"[\w.:-]+", parts.hostname or ""):
            return Origin(scheme, parts.hostname or "", parts.port or _PORTS[scheme])
    except ValueError:
        pass
    return None


def is_local(url: str) -> bool:
    at = origin(url)
    return bool(at and re.fullmatch(r"localhost|::1|127[.\d]+", at.host))


def urls_in(text: str) -> list[str]:
    return _URL.findall(text)


def without_logins(text: str) -> str:
    return _LOGIN_IN_URL.sub(r"\1", text)


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(os.fsencode(f"{user}:{password}")).decode()


@dataclass
class Settings:
    """`files`, by their paths in the home, and `variables` enter the sandbox. `logins` never do.

    `registries` has each address with the protocol that it speaks, if we can ask it for a package.
    `logins` has the Authorization header for each address."""

    registries: dict[str, str] = field(default_factory=dict)
    logins: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    certificates: list[str] = field(default_factory=list)

    def add(self, text: str, protocol: str = "") -> str:
        """Notes the addresses in `text` and their logins. Returns `text` without the logins."""
        for url in urls_in(text):
            plain = without_logins(url)
            if not origin(plain):
                continue
            self.registries[plain] = protocol or self.registries.get(plain, "")
            if login := _LOGIN_IN_URL.search(url):
                user, _, password = login[2].partition(":")
                self.logins[plain] = basic(unquote(user), unquote(password))
        return without_logins(text)

    def pass_on(self, pattern: str, protocol: str = "") -> None:
        """The user's variables whose names match."""
        for name, value in os.environ.items():
            if re.fullmatch(pattern, name):
                self.variables[name] = self.add(value, protocol)


@dataclass(frozen=True)
class Base:
    """The newest work that is the user's own, and their `setup`. No other tree is ever read for a host."""

    store: Store
    tree: str | None
    folder: str
    command: str

    def read(self, pattern: str) -> Iterator[tuple[str, str]]:
        """The name and text of each such file that is in the project or above it, and is no test's data."""
        if self.tree is None:
            return
        above, matches = (
            paths.upwards(self.folder),
            re.compile(f"(?:^|/)(?:{pattern})$", re.IGNORECASE).search,
        )
        inside = posixpath.join(self.folder, "")
        for path, blob in self.store.files(self.tree).items():
            if not (found := matches(path)) or not blob.mode.startswith("100"):
                continue
            folder = path[: found.start()]
            if folder in above or (path.startswith(inside) and not paths.is_test(f"{folder}/_")):
                yield posixpath.basename(path), self.store.read(blob).decode(errors="replace")

    def uses(self, programs: str, files: str) -> bool:
        return bool(re.search(rf"\b(?:{programs})\b", self.command) or next(self.read(files), None))


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def toml(text: str) -> dict[str, Any]:
    """Empty if it is broken: the package manager will say so, if it needs the file."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def table(data: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def tables(data: object) -> list[dict[str, Any]]:
    return [one for one in data if isinstance(one, dict)] if isinstance(data, list) else []


def ask(*command: str, **variables: str) -> str:
    """What a package manager says of itself, away from any project. Empty if it is not installed."""
    if not shutil.which(command[0]):
        return ""
    return _answer(command, tuple((os.environ | variables).items()))


@cache
def _answer(command: tuple[str, ...], variables: tuple[tuple[str, str], ...]) -> str:
    done = run_bounded(list(command), Path("/"), dict(variables), 60, lambda: None)
    return done.output if done.code == 0 else ""
