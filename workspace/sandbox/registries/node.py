"""The registries of npm, pnpm and yarn."""

import os
import re
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from workspace.sandbox.registries.settings import (
    Base,
    Settings,
    ask,
    basic,
    config_home,
    is_local,
    origin,
    table,
    text_of,
)

PROTOCOL = "npm"
_VARIABLE = re.compile(r"\$\{(\w+)(?:\?|:?-([^}]*))?\}")
_REGISTRY = re.compile(r"(@[^:]+:)?registry")
_LOGIN = re.compile(r"(?:(//.+):)?(_authToken|_auth|_password|username)")


def read(settings: Settings, base: Base) -> None:
    given = {}
    for name, value in os.environ.items():
        if name.lower().startswith("npm_config_"):
            key = name[len("npm_config_") :]
            given[key if key.startswith("//") else key.lower()] = value
    own = Path(given.get("userconfig") or Path.home() / ".npmrc")
    users = _npmrc(text_of(config_home() / "pnpm/rc")) | _npmrc(text_of(own))
    users |= _yarnrc(text_of(Path.home() / ".yarnrc"), but=users)
    lines = []
    for key, value in (users | given).items():
        if _REGISTRY.fullmatch(key):
            lines.append(f"{key}={settings.add(_expanded(value), PROTOCOL)}\n")
    if lines:
        settings.files[".npmrc"] = "".join(lines)
    settings.pass_on("(?i)npm_config_registry|YARN_(NPM_REGISTRY_SERVER|REGISTRY)", PROTOCOL)
    if "cafile" in users:
        settings.certificates.append(_expanded(users["cafile"]))
    projects: dict[str, str] = {}
    for name, text in base.read(r"\.npmrc|\.yarnrc"):
        found = _npmrc(text) if name == ".npmrc" else _yarnrc(text, but={})
        projects |= found
        for key, value in found.items():
            if _REGISTRY.fullmatch(key):
                settings.add(_expanded(value), PROTOCOL)
                if whole := _VARIABLE.fullmatch(value):
                    settings.pass_on(whole[1], PROTOCOL)
            elif _LOGIN.fullmatch(key):
                _stand_in(settings, value)
    _add_logins(settings, users | projects | given)
    _read_modern_yarn(settings, base)


def add_defaults(settings: Settings, base: Base) -> None:
    """The registry that each tool uses when its settings name none."""
    if re.search("(?m)^registry=", settings.files.get(".npmrc", "")):
        return
    quiet = {"COREPACK_ENABLE_NETWORK": "0", "npm_config_update_notifier": "false"}
    if base.uses("p?np[mx]|yarn|bun", r"package\.json"):
        _add_answer(settings, ask("npm", "config", "get", "registry", **quiet))
    if base.uses("yarn", r"yarn\.lock"):
        for key in ("registry", "npmRegistryServer"):
            _add_answer(settings, ask("yarn", "config", "get", key, **quiet))


def _add_answer(settings: Settings, answer: str) -> None:
    for line in answer.splitlines():
        if origin(line):  # A warning may hold an address too.
            settings.add(line, PROTOCOL)


def _npmrc(text: str) -> dict[str, str]:
    found = {}
    for line in text.splitlines():
        key, equals, value = line.strip().partition("=")
        if equals and not key.startswith(("#", ";")):
            found[key.strip()] = re.sub(r"\s+[#;].*", "", value).strip().strip("\"'")
    return found


def _yarnrc(text: str, but: dict[str, str]) -> dict[str, str]:
    found = re.findall(r'(?m)^"?((?:@[^:\s]+:)?registry)"?\s+"?([^"\s]+)', text)
    return {key: value for key, value in found if key not in but}


def _expanded(value: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[2] or "", value)


def _stand_in(settings: Settings, value: str) -> None:
    """yarn and pnpm stop at a variable that is not set."""
    for name, _ in _VARIABLE.findall(value):
        settings.variables[name] = "withheld"


def _add_logins(settings: Settings, values: dict[str, str]) -> None:
    by_address: dict[str, dict[str, str]] = {}
    for key, value in values.items():
        if found := _LOGIN.fullmatch(_expanded(key)):
            by_address.setdefault(found[1] or "", {})[found[2]] = _expanded(value)
    for address, parts in by_address.items():
        header = ""
        if parts.get("_authToken"):
            header = f"Bearer {parts['_authToken']}"
        elif parts.get("_auth"):
            header = f"Basic {parts['_auth']}"
        elif parts.get("_password"):
            with suppress(ValueError):
                header = basic(parts.get("username", ""), os.fsdecode(b64decode(parts["_password"])))
        if header:
            _add_login(settings, address or _expanded(values.get("registry", "")), header)


def _add_login(settings: Settings, address: str, header: str) -> None:
    """An address that starts with `//` is sent its login in the clear only if a registry is set up so."""
    if address.startswith("//"):
        plain = f"http:{address}"
        if origin(plain) in map(origin, settings.registries) or is_local(plain):
            settings.logins[plain] = header
        address = f"https:{address}"
    settings.logins[address] = header


def _read_modern_yarn(settings: Settings, base: Base) -> None:
    users = _yaml(text_of(Path.home() / ".yarnrc.yml"))
    if kept := _yarn_registries(settings, users, {}):
        settings.files[".yarnrc.yml"] = yaml.safe_dump(kept)
    for _, text in base.read(r"\.yarnrc\.yml"):
        _yarn_registries(settings, _yaml(text), users)
        for value in re.findall(r"npmAuth(?:Token|Ident):(.*)", text):
            _stand_in(settings, value)


def _yaml(text: str) -> dict[str, Any]:
    try:
        return table(yaml.safe_load(text))
    except yaml.YAMLError:
        return {}


def _yarn_registries(settings: Settings, data: dict[str, Any], users: dict[str, Any]) -> dict[str, Any]:
    """The part of yarn's settings that is about registries, without logins."""
    kept = {key: data[key] for key in ("unsafeHttpWhitelist",) if key in data}
    if server := data.get("npmRegistryServer"):
        kept["npmRegistryServer"] = settings.add(_expanded(str(server)), PROTOCOL)
        _yarn_login(settings, kept["npmRegistryServer"], users | data)
    for scope in table(data, "npmScopes"):
        inner = _yarn_registries(settings, table(data, "npmScopes", scope), table(users, "npmScopes", scope))
        kept.setdefault("npmScopes", {})[scope] = inner
    for address in table(data, "npmRegistries"):
        _yarn_login(settings, str(address), table(data, "npmRegistries", address))
    return kept


def _yarn_login(settings: Settings, address: str, data: dict[str, Any]) -> None:
    token, ident = (_expanded(str(data.get(key, ""))) for key in ("npmAuthToken", "npmAuthIdent"))
    if token:
        _add_login(settings, address, f"Bearer {token}")
    elif ":" in ident:
        _add_login(settings, address, basic(*ident.split(":", 1)))
    elif ident:
        _add_login(settings, address, f"Basic {ident}")
