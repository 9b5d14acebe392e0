"""Finds the folders outside the repository that a project depends on, to explain a run that lacks one."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from workspace.git.draft import Draft

_MANIFEST = re.compile(r"package\.json|pyproject\.toml|Cargo\.toml|go\.(mod|work)|.*requirements.*\.txt")
# As in `file:../money`, `-e ../money`, `money @ file:///srv/money` and `replace money => ../money`.
_PATH = re.compile(r"(?:^|[\s=]|\b(?:file|link|portal):(?://)?)(\.\./[^\s\[#;]*|/[^/\s\[#;][^\s\[#;]*)")
_WHOLE_PATH = re.compile(r"(?:(?:file|link|portal):(?://)?)?((?:\.\.)?/.*)")
_LISTS = re.compile(r"(?i).*(dependencies|dependency-groups|overrides|resolutions|sources|patch|workspaces?)")


def needed_folders(
    draft: Draft, repo: Path, project: str, borrowed: Mapping[str, Path], granted: Sequence[Path]
) -> dict[Path, str]:
    """Those that exist and are not `granted`, each with the file that leads to it."""
    files = [path for path in draft.files if _MANIFEST.fullmatch(path.rpartition("/")[2])]
    named = []
    for path in files:
        file = repo / path
        if file.is_relative_to(repo / project) or (repo / project).is_relative_to(file.parent):
            named += [(file.parent / one, path) for one in _paths_in(file.name, draft.text(path))]
    for name, source in borrowed.items():
        named += [(target, name) for target in _installed_from(source)]
    found: dict[Path, str] = {}
    while named:
        written, origin = named.pop(0)
        folder = Path(os.path.normpath(written))
        if os.path.isfile(folder):  # noqa: PTH113 - Path's raises where it may not look.
            folder = folder.parent  # A wheel, or a packed package.
        if folder.is_relative_to(repo) or not os.path.isdir(folder):  # noqa: PTH112
            continue
        if any(folder.is_relative_to(known) for known in found):
            continue
        found[folder] = origin
        with suppress(OSError):
            for file in sorted(folder.iterdir()):
                if _MANIFEST.fullmatch(file.name):
                    text = file.read_text(errors="replace")
                    named += [(folder / one, str(file)) for one in _paths_in(file.name, text)]
    return {folder: origin for folder, origin in found.items() if not _is_within(folder, granted)}


def _is_within(folder: Path, granted: Sequence[Path]) -> bool:
    return any(folder.is_relative_to(one) for one in granted)


def _paths_in(name: str, text: str) -> list[str]:
    try:
        if name.endswith(".json"):
            values = list(_listed(json.loads(text)))
        elif name.endswith(".toml"):
            values = list(_listed(tomllib.loads(text)))
        else:
            values = [line.strip() for line in text.splitlines() if not line.lstrip().startswith(("#", "//"))]
            return [path for value in values for path in _PATH.findall(value)]
    except (ValueError, RecursionError):
        return []  # Its own tool will say what is wrong with it.
    found = []
    for value in values:
        if whole := _WHOLE_PATH.fullmatch(value):
            found.append(whole[1])
        else:
            found += _PATH.findall(value)
    return found


def _listed(value: object, *, in_a_list: bool = False) -> Iterator[str]:
    """The texts in a manifest's lists of dependencies."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _listed(inner, in_a_list=in_a_list or bool(_LISTS.fullmatch(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from _listed(inner, in_a_list=in_a_list)
    elif isinstance(value, str) and in_a_list:
        yield value


def _installed_from(packages: Path) -> Iterator[Path]:
    """Where `npm link` and editable installs point."""
    if packages.name == "node_modules":
        for entry in (*packages.glob("*"), *packages.glob("@*/*")):
            if entry.is_symlink():
                yield Path(os.path.realpath(entry))
    for record in packages.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            origin = json.loads(record.read_bytes())
            if origin["dir_info"]["editable"]:
                yield Path(unquote(origin["url"].removeprefix("file://")))
