"""Where the base's lock files say that its packages come from."""

import json
import re
from collections.abc import Iterator

import yaml

from workspace.git import paths
from workspace.sandbox.registries.settings import Base, origin, toml

# A lock file also holds addresses that nothing is fetched from, such as where to fund a package.
_SOURCES = {"resolved", "tarball", "url", "registry", "source", "git", "repo"}
_ASIDES = {"funding", "repository", "author", "bugs"}


def addresses(base: Base) -> Iterator[str]:
    for name, text in base.read("|".join(map(re.escape, (*paths.LOCK_FILES, "npm-shrinkwrap.json")))):
        for address in _addresses(name.lower(), text):
            # Cargo names its main registry by a repository on a forge, which it does not fetch.
            if origin(address) and not address.startswith("registry+"):
                yield address


def _addresses(name: str, text: str) -> Iterator[str]:
    try:
        if name in ("yarn.lock", "gemfile.lock"):
            yield from re.findall(r'(?m)^\s+(?:resolved|remote:) "?([^"\s]+)', text)
        elif name.endswith(".json") or name == "pipfile.lock":
            yield from _sources(json.loads(text))
        elif name.endswith(".yaml"):
            for document in yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
                yield from _sources(document)
        else:
            yield from _sources(toml(text))
    except (ValueError, yaml.YAMLError):
        return  # The package manager will say what is wrong with it.


def _sources(data: object) -> Iterator[str]:
    if isinstance(data, list):
        for one in data:
            yield from _sources(one)
    elif isinstance(data, dict):
        for key, value in data.items():
            if key in _SOURCES and isinstance(value, str):
                yield value
            elif key not in _ASIDES:
                yield from _sources(value)
