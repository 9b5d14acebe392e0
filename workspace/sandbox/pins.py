"""Makes a version manager's shims choose in a run as they do in the user's checkout.

A pin in the tree is found by the manager itself. One that lies above the repository, in the user's home or
in an ignored file is out of a run's sight, and without it a shim falls back on the system's program.
The files are read here, and no manager is asked: its settings can run commands, and can hold secrets."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from workspace.git import paths
from workspace.sandbox.site import RunSite

_FILES = {
    ".python-version": "PYENV_VERSION",
    ".ruby-version": "RBENV_VERSION",
    ".node-version": "NODENV_VERSION",
    ".go-version": "GOENV_VERSION",
    ".java-version": "JENV_VERSION",
}
# From the weakest to the strongest.
_MISE_FILES = (
    *(".config/mise/config.toml", ".config/mise.toml", ".mise/config.toml", "mise/config.toml"),
    *("mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"),
)
_MISE_SETTINGS = ("idiomatic_version_file_enable_tools", "legacy_version_file", "disable_tools")


def variables(site: RunSite) -> dict[str, str]:
    """For asdf, and for pyenv and its kin. A variable beats any file, so the tree's pins get none."""
    found, outside = {}, _folders_outside(site.repo / site.project)
    inside = [site.checkout / above for above in paths.upwards(site.project)]
    for file, name in _FILES.items():
        if any(os.path.lexists(folder / file) for folder in inside):
            continue
        for folder in outside:
            if versions := [row[0] for row in _rows(folder / file)]:
                found[name] = ":".join(versions)
    tools: dict[str, list[str]] = {}
    for folder in outside:
        tools |= _tool_versions(folder)
    for folder in inside:
        for tool in _tool_versions(folder):
            tools.pop(tool, None)
    for tool, versions in tools.items():
        found[f"ASDF_{re.sub(r'[^A-Z0-9]', '_', tool.upper())}_VERSION"] = " ".join(versions)
    return found


def stamp(repo: Path, project: str) -> str:
    """Changes when a pin outside the tree does."""
    files = [folder / name for folder in _folders_outside(repo / project) for name in _FILES]
    return mise_config(repo / project) + ascii(list(map(_rows, files)))


def mise_config(project: Path) -> str:
    """To stand for the user's global one. It has versions only: `[env]` and a tool's options stay behind."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "mise"
    home = Path(os.environ.get("MISE_CONFIG_DIR") or home)
    own = Path(os.environ.get("MISE_GLOBAL_CONFIG_FILE") or home / "config.toml")
    configs = [_toml(file) for file in (*sorted(home.glob("conf.d/*.toml")), own)]
    for folder in _folders_outside(project):
        configs.append({"tools": _tool_versions(folder)})
        configs += [_toml(folder / name) for name in _MISE_FILES]
    tools: dict[str, list[str]] = {}
    settings: dict[str, object] = {}
    for config in configs:
        for tool, wanted in _table(config, "tools").items():
            if versions := _versions(wanted):
                tools[{"nodejs": "node", "golang": "go"}.get(tool, tool)] = versions
        settings |= {
            name: value for name, value in _table(config, "settings").items() if name in _MISE_SETTINGS
        }
    return tomlkit.dumps({"tools": tools, "settings": settings})


def _folders_outside(project: Path) -> list[Path]:
    """Where the user's own shell looks for pins, from the farthest to the nearest."""
    return [Path.home(), *reversed(project.parents), project]


def _versions(wanted: object) -> list[str]:
    if isinstance(wanted, dict):
        return _versions(wanted.get("version"))
    if isinstance(wanted, list):
        return [version for one in wanted for version in _versions(one)]
    if isinstance(wanted, str):
        return [wanted]
    return []


def _tool_versions(folder: Path) -> dict[str, list[str]]:
    return {tool: versions for tool, *versions in _rows(folder / ".tool-versions") if versions}


def _rows(file: Path) -> list[list[str]]:
    rows = [line.partition("#")[0].split() for line in _text(file).replace("\0", "").splitlines()]
    return [row for row in rows if row]


def _toml(file: Path) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(_text(file))
    return {}


def _table(config: dict[str, Any], name: str) -> dict[str, Any]:
    value = config.get(name)
    return value if isinstance(value, dict) else {}


def _text(file: Path) -> str:
    with suppress(OSError):
        # A link in a checkout may be a stranger's, and lead to a secret. One into dotfiles keeps its name.
        if file.is_file() and (file.suffix == ".toml" or file.resolve().name.endswith(file.name[1:])):
            return file.read_text(errors="replace")
    return ""
