"""A private `node_modules` for each project or workspace whose packages a change edits."""

import json
import posixpath
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from workspace.git import paths
from workspace.sandbox.new_packages.installs import Edit, Install
from workspace.sandbox.registries.settings import table

_MANIFEST, _PACKAGES, _SPARE = "package.json", "node_modules", ".pizarra-spare"
_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_SETTINGS = ("overrides", "resolutions", "pnpm", "workspaces")
_PUT_BACK = (
    f"(cd {_SPARE} && mkdir -p ../{_PACKAGES}/.bin && for name in * @*/* .bin/*; do"
    f' to="../{_PACKAGES}/$name"; [ -e "$to" ] || mv "./$name" "$to" 2>/dev/null; done; true)'
    f" && rm -rf {_SPARE}"
)


def installs(edit: Edit) -> list[Install]:
    roots = set()
    for path in edit.written:
        folder, name = posixpath.split(path)
        if _said(name, edit.old(folder, name)) != _said(name, edit.new(folder, name)):
            roots.add(_root(edit, folder))
    found = []
    for root in sorted(roots):
        lent = tuple(name for name in edit.borrowed if _belongs_to(edit, name, root))
        if lent or _gets_its_first(edit, root):
            found.append(_install(edit, root, lent))
    return found


def _said(name: str, text: str) -> object:
    """What a file says of dependencies."""
    if name == "pnpm-workspace.yaml":  # Its catalogs hold versions.
        return text
    if name != _MANIFEST:
        return None
    manifest = _parsed(text)
    return {key: manifest[key] for key in (*_LISTS, *_SETTINGS) if manifest.get(key)}


def _parsed(text: str) -> dict[str, Any]:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _root(edit: Edit, folder: str) -> str:
    """Where the packages of the manifest in `folder` are installed from."""
    if edit.tool(folder, _MANIFEST):
        return folder
    for above in paths.upwards(folder)[1:]:
        if _is_member(edit, above, folder[len(above) :].lstrip("/")):
            return above
    return folder


def _is_member(edit: Edit, root: str, folder: str) -> bool:
    globs = _parsed(edit.new(root, _MANIFEST)).get("workspaces")
    if isinstance(globs, dict):
        globs = globs.get("packages")
    if text := edit.new(root, "pnpm-workspace.yaml"):
        import yaml  # Late: few runs need it.

        try:
            globs = table(yaml.load(text, yaml.BaseLoader)).get("packages")
        except yaml.YAMLError:
            return True  # pnpm will say what is wrong with it.
    member = False
    for glob in map(str, globs if isinstance(globs, list) else ()):
        pattern = re.escape(posixpath.normpath(glob.removeprefix("!")))
        if re.fullmatch(pattern.replace(r"\*\*", ".*").replace(r"\*", "[^/]*"), folder):
            member = not glob.startswith("!")
    return member


def _belongs_to(edit: Edit, lent: str, root: str) -> bool:
    folder, name = posixpath.split(lent)
    return name == _PACKAGES and _root(edit, folder) == root


def _gets_its_first(edit: Edit, root: str) -> bool:
    """A project with no dependency has no folder to borrow."""
    is_project = root in paths.upwards(edit.project) or edit.tool(root, _MANIFEST)
    before = _parsed(edit.old(root, _MANIFEST))
    is_there = posixpath.join(root, _MANIFEST) in edit.after
    return bool(is_project) and is_there and not any(before.get(key) for key in _LISTS)


def _install(edit: Edit, root: str, lent: tuple[str, ...]) -> Install:
    command, declared = "npm install --no-package-lock", edit.old(root, _MANIFEST)
    if tool := edit.tool(root, _MANIFEST):
        command, declared = tool.install, declared + edit.old(root, tool.lock)
    # pnpm's folders name its store, and it makes them again from another.
    copied = () if tool and tool.program == "pnpm" else lent
    seed = partial(_seed, edit, root, copied, set(re.findall(r"(?:@[\w.-]+/)?[\w.-]+", declared)))
    return Install(root, f"{command} && {_PUT_BACK}", lent, seed)


def _seed(
    edit: Edit, root: str, copied: tuple[str, ...], declared: set[str], checkout: Path
) -> dict[str, Path]:
    """The copies save downloads, some from hosts that a change cannot reach.

    An install removes what the user added by hand, so that is set aside, to be put back."""
    for name in copied:
        shutil.copytree(edit.borrowed[name], checkout / name, symlinks=True)
    spare = checkout / root / _SPARE
    spare.mkdir()
    if not (source := edit.borrowed.get(posixpath.join(root, _PACKAGES))):
        return {}
    for path in (*source.glob("[!.@]*"), *source.glob("@*/*"), *source.glob(".bin/*")):
        name = path.relative_to(source).as_posix()
        if name in declared and not name.startswith(".bin/"):
            continue
        (spare / name).parent.mkdir(exist_ok=True)
        if path.is_symlink():
            (spare / name).symlink_to(path.readlink())
        elif path.is_dir():
            shutil.copytree(path, spare / name, symlinks=True)
    return {}
