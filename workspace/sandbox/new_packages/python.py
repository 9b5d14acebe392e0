"""A private copy of each borrowed virtual environment whose packages a change edits."""

import posixpath
import re
import shlex
import shutil
from collections import defaultdict
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from workspace.git import paths
from workspace.sandbox import dependencies
from workspace.sandbox.new_packages.installs import Edit, Install, is_plain
from workspace.sandbox.registries.settings import table, toml

_MANIFEST, _WANTED = "pyproject.toml", "pizarra-requirements.txt"
_REQUIREMENTS = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.txt$")
_UV_SETTINGS = ("sources", "workspace", "override-dependencies", "constraint-dependencies")
# An environment that uv made has no pip, and Debian's Python cannot add one.
_PIP = (
    'pip() { if "$python" -m pip --version >/dev/null 2>&1; then "$python" -m pip "$@";'
    ' elif command -v uv >/dev/null; then uv pip "$@";'
    ' else "$python" -m ensurepip >/dev/null && "$python" -m pip "$@"; fi; }'
)
# A script names its interpreter by a whole path, and in a line of shell if that is long or has a space.
_INTERPRETER = re.compile(rb"\A#!(/[^\n]*/bin/python[\d.]*|/bin/sh\n'''exec' [^\n]*\n' ''')\n")
_ANYWHERE = b"""#!/bin/sh\n'''exec' "$(dirname -- "$0")/python" "$0" "$@"\n' '''\n"""

# Each list of dependencies, by its kind and its name.
Lists = dict[tuple[str, str], object]


def installs(edit: Edit) -> list[Install]:
    manifests = defaultdict(list)
    for path in filter(_is_manifest, edit.written):
        venvs = dependencies.serving(posixpath.dirname(path), edit.borrowed, ".venv", "venv")
        if venvs and _changed(edit, path) and not _is_data(path, posixpath.dirname(venvs[0]), edit.project):
            manifests[venvs[0]].append(path)
    return [_install(edit, venv, manifests[venv]) for venv in sorted(manifests)]


def _is_manifest(path: str) -> bool:
    return posixpath.basename(path) == _MANIFEST or bool(_REQUIREMENTS.search(path))


def _is_data(path: str, *projects: str) -> bool:
    """`tests/requirements.txt` is the project's, and `tests/samples/requirements.txt` is not."""
    folder = posixpath.dirname(path)
    return folder not in projects and paths.is_test(f"{posixpath.dirname(folder)}/_")


def _lists(path: str, text: str) -> Lists:
    if not path.endswith(_MANIFEST):
        lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
        return {("file", ""): sorted(filter(None, lines))}
    data = toml(text)
    poetry, uv = table(data, "tool", "poetry"), table(data, "tool", "uv")
    found: Lists = {("main", "project"): table(data, "project").get("dependencies")}
    found["main", "uv"] = uv.get("dev-dependencies")
    found |= {("setting", key): uv.get(key) for key in _UV_SETTINGS}
    found |= {("main", key): poetry.get(key) for key in ("dependencies", "dev-dependencies")}
    found |= {("extra", key): one for key, one in table(data, "project", "optional-dependencies").items()}
    found |= {("extra", key): one for key, one in table(poetry, "extras").items()}
    found |= {("group", key): one for key, one in table(data, "dependency-groups").items()}
    found |= {("group", key): table(one, "dependencies") for key, one in table(poetry, "group").items()}
    return {key: one for key, one in found.items() if one}


def _changed(edit: Edit, path: str) -> Lists:
    """The lists that differ, as they are now. One that is gone is None."""
    old, new = _lists(path, edit.old("", path)), _lists(path, edit.new("", path))
    return {key: new.get(key) for key in sorted({*old, *new}) if old.get(key) != new.get(key)}


def _install(edit: Edit, venv: str, manifests: list[str]) -> Install:
    root, name = posixpath.split(venv)
    steps = [
        f'export VIRTUAL_ENV="$PWD/{name}" UV_PROJECT_ENVIRONMENT="$PWD/{name}"',
        # With this, uv keeps the environment even where `.python-version` names another Python.
        'python="$VIRTUAL_ENV/bin/python" && export UV_PYTHON="$VIRTUAL_ENV/bin/python"',
        _PIP,
    ]
    wanted: list[str] = []
    for_pip = []
    for path in manifests:
        here = "./" + posixpath.relpath(f"/{path}", f"/{root}")
        if not path.endswith(_MANIFEST):
            for_pip += ["-r", here]
        elif command := _with_its_tool(edit, path):
            steps.append(f"(cd {shlex.quote(posixpath.dirname(here))} && {command})")
        else:
            wanted += _requirements(edit, path)
    if wanted:
        for_pip += ["-r", f"{name}/{_WANTED}"]
    if for_pip:
        steps.append(f"pip install {shlex.join(for_pip)}")
    return Install(root, " && ".join(steps), (venv,), partial(_seed, edit, venv, manifests, wanted))


def _with_its_tool(edit: Edit, path: str) -> str | None:
    """It adds to what is there, which holds the project itself and the extras that the user chose."""
    folder = posixpath.dirname(path)
    tool = edit.tool(folder, _MANIFEST)
    for above in paths.upwards(folder)[1:]:
        if not tool and f'"{folder[len(above) :].lstrip("/")}"' in edit.new(above, "uv.lock"):
            tool = edit.tool(above, _MANIFEST)  # It is a member of that workspace.
    if not tool:
        return None
    words, options = ["--inexact", "--no-install-project"], {"extra": "--extra", "group": "--group"}
    if tool.program == "poetry":
        words, options = ["--no-root"], {"extra": "--extras", "group": "--with"}
    for (kind, name), now in _changed(edit, path).items():
        if now and kind in options and is_plain(name):
            words.append(f"{options[kind]}={name}")
    return f"{tool.install} {shlex.join(words)}"


def _requirements(edit: Edit, path: str) -> list[str]:
    """Not the project itself, as in `dev = ["shop[test]"]`: the index may have a stranger's of that name."""
    found = []
    for (kind, _), now in _changed(edit, path).items():
        if kind != "setting" and isinstance(now, list):
            found += [one for one in now if isinstance(one, str) and _name(one) != _own_name(edit, path)]
    return found


def _name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _own_name(edit: Edit, path: str) -> str:
    data = toml(edit.new("", path))
    return _name(str(table(data, "project").get("name") or table(data, "tool", "poetry").get("name", "")))


def _names(path: str, text: str) -> set[str]:
    names = set()
    for (kind, _), listed in _lists(path, text).items():
        if kind != "setting" and isinstance(listed, list | dict):
            names |= {_name(one) for one in listed if isinstance(one, str)}
    return names


def _seed(edit: Edit, venv: str, manifests: list[str], wanted: list[str], checkout: Path) -> dict[str, Path]:
    copy = checkout / venv
    shutil.copytree(edit.borrowed[venv], copy, symlinks=True)
    for script in copy.glob("bin/*"):
        if _is_inside(script, copy) and script.is_file():
            content, count = _INTERPRETER.subn(_ANYWHERE, script.read_bytes())
            if count:
                script.chmod(0o755)
                script.write_bytes(content)
    (copy / _WANTED).write_text("\n".join(wanted))
    _remove_dropped(edit, manifests, copy)
    # The sandbox shows the interpreter of a lent environment, wherever that is installed.
    return {f"{venv}/.borrowed": edit.borrowed[venv]}


def _remove_dropped(edit: Edit, manifests: list[str], venv: Path) -> None:
    """So that the tests fail if the code still uses a package that is no longer listed."""
    dropped = set()
    for path in manifests:
        dropped |= _names(path, edit.old("", path))
    own_names = {_own_name(edit, path) for path in edit.after if path.endswith(_MANIFEST)}
    for path in filter(_is_manifest, edit.after):
        if not _is_data(path, edit.project):
            dropped -= _names(path, edit.new("", path))
    if not dropped:
        return
    installed = list(distributions(path=list(map(str, venv.glob("lib/*/site-packages")))))
    for package in installed:
        if _name(package.name or "") not in own_names:
            dropped -= {_name(need) for need in package.requires or () if "extra ==" not in need}
    for package in [one for one in installed if _name(one.name or "") in dropped - own_names]:
        files = [Path(posixpath.normpath(str(file.locate()))) for file in package.files or ()]
        for file in files:
            if _is_inside(file, venv):
                file.unlink(missing_ok=True)
        # An empty folder could still be imported.
        for folder in sorted({file.parent for file in files}, reverse=True):
            if _is_inside(folder, venv) and folder.name not in ("bin", "site-packages"):
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
                if folder.is_dir() and not any(folder.iterdir()):
                    folder.rmdir()


def _is_inside(path: Path, copy: Path) -> bool:
    """A link in the copy may lead back to the user's files."""
    return not path.is_symlink() and path.resolve().is_relative_to(copy.resolve())
