"""Asks a registry where it serves files from, which is often a second host.

A base with no dependencies has never been there. The change only suggests which package to ask about:
every host comes from the registry's own answer."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import unescape
from ipaddress import ip_address
from urllib.parse import urljoin

import httpx2

from workspace.git.store import Store
from workspace.sandbox.registries import node, python
from workspace.sandbox.registries.logins import Logins
from workspace.sandbox.registries.settings import Origin, is_local, origin, table, toml

_MOST_PACKAGES, _MOST_REDIRECTS, _TIMEOUT_S = 5, 5, 10
_NODE_NAME, _PYTHON_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*"), re.compile(r"\s*(\w[\w.-]*)")


def learn(
    registries: dict[str, str], logins: Logins, wanted: dict[str, list[str]], check: Callable[[], None]
) -> set[str]:
    """`wanted` has the names of packages for each protocol."""
    asked = {url: wanted[protocol] for url, protocol in registries.items() if wanted.get(protocol)}
    found: set[str] = set()
    for url, names in asked.items():
        with (
            suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError),  # `setup` will meet that, and say it.
            httpx2.Client(verify=logins.trust, timeout=_TIMEOUT_S, trust_env=not is_local(url)) as client,
        ):
            registry = _Registry(url, client, logins, found)
            for name in names[:_MOST_PACKAGES]:
                check()
                registry.visit(name, registries[url])
    return found


def new_packages(store: Store, base: str | None, tree: str) -> dict[str, list[str]]:
    old = set(_packages(store, base)) if base else set()
    found: dict[str, list[str]] = {}
    for protocol, name in dict.fromkeys(_packages(store, tree)):
        if (protocol, name) not in old:
            found.setdefault(protocol, []).append(name)
    return found


def _packages(store: Store, tree: str) -> Iterator[tuple[str, str]]:
    for path, blob in store.files(tree).items():
        if not path.endswith(("package.json", "pyproject.toml", ".txt")) or not blob.mode.startswith("100"):
            continue
        if path.endswith(".txt") and "requirements" not in path:
            continue
        text = store.read(blob).decode(errors="replace")
        if path.endswith(".json"):
            yield from ((node.PROTOCOL, name) for name in _node_packages(text))
            continue
        for line in text.splitlines() if path.endswith(".txt") else _requirements(toml(text)):
            if found := _PYTHON_NAME.match(line):
                yield python.PROTOCOL, re.sub(r"[-_.]+", "-", found[1]).lower()


def _node_packages(text: str) -> Iterator[str]:
    with suppress(ValueError, RecursionError):
        manifest = json.loads(text)
        for kind in ("dependencies", "devDependencies", "optionalDependencies"):
            yield from filter(_NODE_NAME.fullmatch, table(manifest, kind))


def _requirements(data: object) -> Iterator[str]:
    lists = [table(data, "project").get("dependencies"), table(data, "build-system").get("requires")]
    lists += table(data, "project", "optional-dependencies").values()
    lists += table(data, "dependency-groups").values()
    for listed in lists:
        if isinstance(listed, list):
            yield from (line for line in listed if isinstance(line, str))
    yield from table(data, "tool", "poetry", "dependencies")


class _Registry:
    def __init__(self, url: str, client: httpx2.Client, logins: Logins, found: set[str]) -> None:
        self._url, self._client, self._logins, self._found = url.rstrip("/"), client, logins, found

    def visit(self, package: str, protocol: str) -> None:
        """Goes the way of an install, up to the first byte of the package's newest file."""
        if protocol == node.PROTOCOL:
            accept = "application/vnd.npm.install-v1+json, application/json"
            page, text = self._get(f"{self._url}/{package.replace('/', '%2f')}", accept)
            versions = table(json.loads(text or "{}"), "versions").values()
            links = [str(table(version, "dist").get("tarball", "")) for version in versions]
        else:
            page, text = self._get(f"{self._url}/{package}/", "text/html")
            links = [unescape(link) for link in re.findall(r"""<a\s[^>]*?href=["']?([^"'\s>]+)""", text)]
        if links:
            self._get(urljoin(page, links[-1]), None)

    def _get(self, url: str, accept: str | None) -> tuple[str, str]:
        """The address after redirects, and with `accept` the text there."""
        for _ in range(_MOST_REDIRECTS):
            at = origin(url)
            # A registry on the internet has no say over the user's own machine and network.
            if not at or (_is_private(at) and not _is_private(origin(self._url))):
                break
            self._found.add(at.place)
            headers = self._logins.sign("GET", url)[1] | {"Accept": accept or "*/*"}
            with self._client.stream("GET", url, headers=headers) as answer:
                if answer.has_redirect_location:
                    url = urljoin(url, answer.headers["Location"])
                    continue
                if accept and answer.is_success:
                    return url, answer.read().decode(errors="replace")
                break
        return url, ""


def _is_private(at: Origin | None) -> bool:
    if at is None:
        return False
    try:
        return not ip_address(at.host).is_global
    except ValueError:
        return at.host.rpartition(".")[2] == "localhost"
