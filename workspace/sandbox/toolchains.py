"""The allow-list: which of this machine's folders and variables a test run may see."""

import fnmatch
import os
import re
import shutil
import sys
from pathlib import Path

from workspace.sandbox import installations

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store")
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "hosts", "resolv.conf", "nsswitch.conf", "localtime"),
    *("ssl/certs", "ssl/openssl.cnf", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust", "ca-certificates"),
    *("os-release", "mime.types", "protocols", "services", "fonts", "java*", "maven", "python3*"),
    *("chromium", "chromium.d", "debian_version", "timezone"),
)
BROWSERS = "Library/Caches/ms-playwright" if sys.platform == "darwin" else ".cache/ms-playwright"
# Version managers look for their toolchains under HOME, which a test run does not get.
_HOMES = {
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "ASDF_DATA_DIR": ".asdf",
    "VOLTA_HOME": ".volta",
    "GOMODCACHE": "go/pkg/mod",
    "COREPACK_HOME": ".cache/node/corepack",
    "MISE_DATA_DIR": ".local/share/mise",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "PLAYWRIGHT_BROWSERS_PATH": BROWSERS,
}
_CHOSEN_VERSION = re.compile(r"(PY|RB|NOD|GO|J)ENV_VERSION|(ASDF|MISE)_\w+_VERSION")
_HARMLESS = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "JAVA_HOME", "GOROOT", "RUSTUP_TOOLCHAIN")
_DOWNLOADS = re.compile(
    r"(?i)(https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|PIP_(CERT|INDEX_URL)"
    r"|UV_(DEFAULT_INDEX|INDEX_URL|NATIVE_TLS|SYSTEM_CERTS)|npm_config_(registry|cafile)|GOPROXY"
)


def variables(*, downloads: bool) -> dict[str, str]:
    """With `downloads`, also the proxy, mirror and certificate settings."""
    found = {k: v for k, v in os.environ.items() if k in _HARMLESS or (downloads and _DOWNLOADS.fullmatch(k))}
    found |= {k: v for k, v in os.environ.items() if _CHOSEN_VERSION.fullmatch(k)}
    homes = {name: Path(os.environ.get(name) or _in_home(folder)) for name, folder in _HOMES.items()}
    writes = ("GOMODCACHE", "COREPACK_HOME", "PLAYWRIGHT_BROWSERS_PATH") if downloads else ()
    for name, home in homes.items():
        # After `su`, a variable may name a folder of another user's, at which Path's test raises.
        if name not in writes and os.path.isdir(home):  # noqa: PTH112
            found[name] = str(home)
    return found


def _in_home(folder: str) -> Path:
    if folder.startswith(".local/share/") and (data := os.environ.get("XDG_DATA_HOME")):
        return Path(data, folder.removeprefix(".local/share/"))
    return Path.home() / folder


def search_path() -> list[str]:
    given = [folder for folder in os.environ.get("PATH", os.defpath).split(":") if folder.startswith("/")]
    # Pizarra's own interpreter comes last, for a machine that has `python3` but no `python`.
    return [*given, str(Path(sys.executable).parent)]


def folders(command: str, path: list[str], settings: dict[str, str]) -> set[Path]:
    """What to mount read-only so that `command` and the programs on `path` can run."""
    found = {Path(folder) for folder in SYSTEM} | _in_etc()
    found |= {Path(value) for value in settings.values() if value.startswith("/")}
    own = [Path(folder) for folder in dict.fromkeys(path) if not _is_the_systems(folder)]
    for folder in (*own, Path(sys.prefix, "bin"), Path(sys.base_prefix, "bin")):
        found |= installations.of_folder(folder)
    for folder in own:
        found |= installations.linked_from(folder, found)
    for word in {*re.findall(r"[\w./+@-]+", command), "python", "python3", "node"}:
        if "/" in word and not word.startswith("/"):
            continue
        if program := shutil.which(word, path=":".join(path)):
            found |= installations.of_program(Path(program))
    # A variable such as JAVA_HOME, or PATH itself, may name the home.
    found -= {Path.home(), *Path.home().parents} - set(map(Path, SYSTEM))
    return {folder for folder in found if os.access(folder, os.R_OK)}


def _in_etc() -> set[Path]:
    """Some may not exist. The folder is listed once, since this comes before every run."""
    names = os.listdir("/etc")  # noqa: PTH208
    found = set()
    for pattern in _ETC:
        matches = fnmatch.filter(names, pattern) if "*" in pattern else [pattern]
        found |= {Path("/etc", name) for name in matches}
    return found


def _is_the_systems(folder: str) -> bool:
    return f"{folder}/".startswith(tuple(f"{system}/" for system in SYSTEM))
