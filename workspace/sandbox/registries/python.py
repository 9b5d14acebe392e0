"""The indexes of pip, uv, Poetry, PDM and Pipenv."""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from workspace.sandbox.registries.settings import (
    Base,
    Settings,
    ask,
    basic,
    config_home,
    table,
    tables,
    text_of,
    toml,
    urls_in,
)

PROTOCOL = "simple"
_PIP_FILE, _UV_FILE = ".config/pip/pip.conf", ".config/uv/uv.toml"
_ADDRESSES = ("index-url", "extra-index-url", "find-links")
_UV_CHOICES = ("index-strategy", "allow-insecure-host")
_MANIFESTS = r"pyproject\.toml|setup\.py|setup\.cfg|Pipfile"
_REQUIREMENTS = r"[^/]*requirements[^/]*\.(?:txt|in)|requirements/[^/]*\.(?:txt|in)"


def read(settings: Settings, base: Base) -> None:
    _read_pip(settings)
    _read_uv(settings)
    settings.pass_on(r"(PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX", PROTOCOL)
    settings.pass_on("PIP_TRUSTED_HOST|UV_INSECURE_HOST|UV_INDEX_STRATEGY")
    for name in ("UV_INDEX", "UV_DEFAULT_INDEX"):
        for label, url in re.findall(r"(?:^|\s)([\w.-]+)=(\S+)", os.environ.get(name, "")):
            _add_named(settings, {"name": label, "url": url})
    for _, text in base.read(r"uv\.toml"):
        _uv_indexes(settings, toml(text))
    for _, text in base.read(r"pyproject\.toml|Pipfile"):
        data = toml(text)
        _uv_indexes(settings, table(data, "tool", "uv"))
        for holder in (data, table(data, "tool", "poetry"), table(data, "tool", "pdm")):
            for source in tables(holder.get("source")):
                _add_named(settings, source)
    for _, text in base.read(_REQUIREMENTS):
        for url in re.findall(r"(?m)^\s*(?:-i|--(?:extra-)?index-url)[\s=]*(\S+)", text):
            settings.add(os.path.expandvars(url), PROTOCOL)  # As pip does with ${TOKEN}.


def add_defaults(settings: Settings, base: Base) -> None:
    """The index that each tool uses when its settings name none."""
    uses_uv = base.uses("uvx?", r"uv\.lock|uv\.toml")
    replaced = {"UV_INDEX_URL", "UV_DEFAULT_INDEX"} & settings.variables.keys()
    if uses_uv and not replaced and not _names_default(toml(settings.files.get(_UV_FILE, ""))):
        _add_from_help(settings, ask("uv", "pip", "install", "--help"))
    replaced_for_pip = "PIP_INDEX_URL" in settings.variables or re.search(
        "(?m)^index-url", settings.files.get(_PIP_FILE, "")
    )
    uses_pip = not uses_uv and base.uses("pip3?", f"{_MANIFESTS}|{_REQUIREMENTS}")
    if (uses_pip and not replaced_for_pip) or base.uses("poetry|pdm|pipenv", r"(?:poetry|pdm|Pipfile)\.lock"):
        words = ("python3", "-m", "pip", "install", "--isolated", "--help")
        _add_from_help(settings, ask(*words, PIP_CONFIG_FILE=os.devnull, COLUMNS="500"))


def _add_from_help(settings: Settings, text: str) -> None:
    if found := re.search(r"--index-url\b.*?default:?\s+<?(https?://[^\s>)]+)", text, re.DOTALL):
        settings.add(found[1], PROTOCOL)


def _names_default(data: dict[str, Any]) -> bool:
    return "index-url" in data or any(index.get("default") for index in tables(data.get("index")))


def _system_folders() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]


def _read_pip(settings: Settings) -> None:
    folders = [*(folder / "pip" for folder in _system_folders()), Path("/etc"), Path.home() / ".pip"]
    folders += [Path.home() / "Library/Application Support/pip", config_home() / "pip"]
    files = [folder / "pip.conf" for folder in folders]
    if named := os.environ.get("PIP_CONFIG_FILE"):
        files = [] if named == os.devnull else [*files, Path(named)]
    parser = configparser.RawConfigParser(strict=False)
    for file in files:
        with suppress(configparser.Error):
            parser.read_string(text_of(file))
    given: dict[str, str] = {}
    for section in filter(parser.has_section, ("global", "install")):
        given |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    lines = []
    for key in _ADDRESSES:
        # A folder that they name would not be there.
        if urls := urls_in(given.get(key, "")):
            lines.append(f"{key} = {settings.add(' '.join(urls), '' if key == 'find-links' else PROTOCOL)}")
    if hosts := given.get("trusted-host"):
        lines.append(f"trusted-host = {' '.join(hosts.split())}")
    if lines:
        settings.files[_PIP_FILE] = "\n".join(["[global]", *lines, ""])
    if "cert" in given:
        settings.certificates.append(given["cert"])


def _read_uv(settings: Settings) -> None:
    files = [folder / "uv/uv.toml" for folder in (Path("/etc"), *_system_folders(), config_home())]
    if named := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(named)]
    kept: dict[str, Any] = {}
    for file in files:
        kept |= _uv_indexes(settings, toml(text_of(file)))
    if kept:
        settings.files[_UV_FILE] = tomlkit.dumps(kept)


def _uv_indexes(settings: Settings, data: dict[str, Any]) -> dict[str, Any]:
    """The part of uv's settings that is about indexes, without logins."""
    kept: dict[str, Any] = {key: data[key] for key in _UV_CHOICES if key in data}
    if isinstance(data.get("index-url"), str):
        kept["index-url"] = settings.add(data["index-url"], PROTOCOL)
    if isinstance(data.get("extra-index-url"), list):
        kept["extra-index-url"] = [settings.add(str(url), PROTOCOL) for url in data["extra-index-url"]]
    for index in tables(data.get("index")):
        # With `authenticate`, uv would refuse to ask without a login of its own.
        shown = {key: index[key] for key in ("name", "default", "explicit", "format") if key in index}
        kept.setdefault("index", []).append(shown | {"url": _add_named(settings, index)})
    if pip := table(data, "pip"):
        kept["pip"] = _uv_indexes(settings, pip)
    return kept


def _add_named(settings: Settings, index: dict[str, Any]) -> str:
    """uv and Poetry find the login to an index in variables that carry its name."""
    url = settings.add(str(index.get("url", "")), PROTOCOL)
    name = re.sub(r"\W", "_", str(index.get("name", ""))).upper()
    for prefix in (f"UV_INDEX_{name}", f"POETRY_HTTP_BASIC_{name}"):
        user, password = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
        if user or password:
            settings.logins[url] = basic(user, password)
            if index.get("authenticate") == "always":
                settings.variables |= {f"{prefix}_USERNAME": "withheld", f"{prefix}_PASSWORD": "withheld"}
    return url
