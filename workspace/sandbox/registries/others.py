"""The registries of cargo, Go and Maven."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import tomlkit

from workspace.sandbox.registries.settings import Base, Settings, ask, table, text_of, toml


def read(settings: Settings, base: Base) -> None:
    _read_cargo(settings, base)
    _read_maven(settings, base)
    settings.pass_on("GOPROXY")
    if base.uses("go", r"go\.mod"):
        _read_go(settings)


def add_defaults(settings: Settings, base: Base) -> None:
    """Cargo cannot be asked, but it keeps each index that it has used under its host's name."""
    if not base.uses("cargo|maturin", r"Cargo\.toml"):
        return
    for file in _cargo_home().glob("registry/index/*/config.json"):
        if (file.parent / ".git").exists():
            continue  # Its host is a whole forge.
        with suppress(ValueError):
            settings.add(f"https://{file.parent.name.rpartition('-')[0]}/")
            settings.add(str(table(json.loads(text_of(file))).get("dl", "")))


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _read_cargo(settings: Settings, base: Base) -> None:
    settings.pass_on(r"CARGO_REGISTRIES_\w+_INDEX")
    users = toml(text_of(_cargo_home() / "config.toml") or text_of(_cargo_home() / "config"))
    if kept := _cargo_registries(settings, users):
        settings.files[".cargo/config.toml"] = tomlkit.dumps(kept)
    for _, text in base.read(r"\.cargo/config(?:\.toml)?"):
        _cargo_registries(settings, toml(text))


def _cargo_registries(settings: Settings, data: dict[str, Any]) -> dict[str, Any]:
    """The part of cargo's settings that is about registries, without logins."""
    kept: dict[str, Any] = {}
    for section in ("source", "registries"):
        for name in table(data, section):
            given = table(data, section, name)
            keys = [key for key in ("registry", "index", "replace-with") if key in given]
            if keys:
                kept.setdefault(section, {})[name] = {key: settings.add(str(given[key])) for key in keys}
    tokens = toml(text_of(_cargo_home() / "credentials.toml"))
    for name, shown in table(kept, "registries").items():
        prefix = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}"
        token = os.environ.get(f"{prefix}_TOKEN") or table(tokens, "registries", name).get("token")
        if token and "index" in shown:
            settings.logins[shown["index"].removeprefix("sparse+")] = str(token)
            # Where a registry says that it wants a login, cargo does not ask without one.
            settings.variables[f"{prefix}_TOKEN"] = "withheld"
            settings.variables[f"{prefix}_CREDENTIAL_PROVIDER"] = "cargo:token"
    return kept


def _read_go(settings: Settings) -> None:
    names = ("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB")
    with suppress(ValueError):
        for name, value in table(json.loads(ask("go", "env", "-json", *names))).items():
            if value:
                settings.variables[name] = settings.add(value)
    if (sums := re.split(r"[+ ]", settings.variables.get("GOSUMDB", "off"))[0]) != "off":
        settings.add(f"https://{sums}/")


def _read_maven(settings: Settings, base: Base) -> None:
    if not base.uses("mvnw?", r"pom\.xml"):
        return
    users = _xml(text_of(Path.home() / ".m2/settings.xml"))
    mirrors = []
    for mirror in users.iterfind(".//{*}mirror"):
        name, url, of = (mirror.findtext(f"{{*}}{key}", "").strip() for key in ("id", "url", "mirrorOf"))
        url = settings.add(url)
        mirrors.append(
            f"<mirror><id>{escape(name)}</id><url>{escape(url)}</url><mirrorOf>{escape(of)}</mirrorOf></mirror>"
        )
    if mirrors:
        settings.files[".m2/settings.xml"] = f"<settings><mirrors>{''.join(mirrors)}</mirrors></settings>"
    for _, text in base.read(r"pom\.xml"):
        for kind in ("repositories", "pluginRepositories"):
            for address in _xml(text).iterfind(f".//{{*}}{kind}/*/{{*}}url"):
                settings.add(address.text or "")


def _xml(text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return ElementTree.Element("broken")
