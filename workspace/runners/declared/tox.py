"""Reads tox's settings, in INI or TOML, for the environment that fits this Python.

tox itself is not run: it would install for every run, and test an installed copy under each interpreter."""

import configparser
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from workspace.runners.declared import python_steps
from workspace.runners.declared.candidate import Candidate, Needs
from workspace.runners.declared.steps import UNKNOWN, Step
from workspace.runners.project import Project

SPHINX_DOCTESTS = "-m sphinx -b doctest"

_OURS = f"py3{sys.version_info.minor}"
_INTERPRETER = re.compile(r"(?:py|python|cpython|pypy)[\d.]*t?|3\.\d+t?")
# Environments with these factors need a server, try unreleased or outdated versions, or only check.
_SPECIAL = re.compile(
    r"main|master|dev|latest|nightly|upstream|^pre|^min|lowest|oldest|pypy|postg|psycopg|^pg|mysql|maria|oracle"
    r"|mypy|typing|lint|docs"
)
_CONDITION = re.compile(r"([\w!{},.-]+(?:, +[\w!{},.-]+)*):(?:\s+|$)(.*)")
_INNERMOST = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MAX_ENVIRONMENTS = 2_000
_MAX_DEPTH = 8


@dataclass(frozen=True)
class _Environment:
    """Values are lists, of lines in INI. `root` leads from where its commands run to the project."""

    project: Project
    sections: dict[str, dict[str, Any]]
    name: str
    root: str = "."

    def values(self, *keys: str) -> list[Any]:
        for title, section in self.sections.items():
            if title.startswith("testenv:") and self.name in _expand(title.removeprefix("testenv:")):
                for key in keys:
                    if key in section:
                        return self._read(title, key, 0)
        for key in keys:
            if key in self.sections.get("testenv", {}):
                return self._read("testenv", key, 0)
        return []

    def _read(self, title: str, key: str, depth: int) -> list[Any]:
        value = self.sections.get(title, {}).get(key, UNKNOWN)
        if depth > _MAX_DEPTH:
            raise ValueError(f"{key} refers to itself")
        if isinstance(value, dict):
            return [f"{name}={''.join(self._items([item], depth))}" for name, item in value.items()]
        if not isinstance(value, str):
            return self._items(value, depth)
        lines = []
        for line in re.sub(r"\\\n\s*", " ", value).splitlines():
            text = line.strip()
            if conditional := _CONDITION.fullmatch(text):
                if not self._holds(conditional[1]):
                    continue
                text = conditional[2]
            lines += self._substitute(text, depth).splitlines()
        return [line.strip() for line in lines if line.strip()]

    def _items(self, items: list[Any], depth: int) -> list[Any]:
        """A list in TOML, where a table stands for a substitution."""
        found: list[Any] = []
        for item in items:
            match item:
                case list():
                    found.append(self._items(item, depth))
                case {"replace": "ref", "of": [*_, title, key]} | {
                    "replace": "ref",
                    "env": title,
                    "key": key,
                }:
                    section = "testenv" if title == "env_run_base" else f"testenv:{title}"
                    found += self._read(section, key, depth + 1)
                case {"replace": "posargs" | "env", "default": list(default)}:
                    found += self._items(default, depth)
                case {"replace": "posargs" | "env", "default": default}:
                    found += self._items([default], depth)
                case {"replace": "posargs"} | "{posargs}":
                    pass
                case dict():
                    found.append(UNKNOWN)
                case _:
                    found.append(self._substitute(str(item), depth))
        return found

    def _holds(self, condition: str) -> bool:
        factors = {*self.name.split("-"), sys.platform}
        for alternative in _expand(condition):
            wanted = alternative.split("-")
            if all((one.lstrip("!") in factors) != one.startswith("!") for one in wanted):
                return True
        return False

    def _substitute(self, text: str, depth: int) -> str:
        text = re.sub(r"(?<!\S)\[\](?!\S)", "", text)  # The old spelling of {posargs}.
        for _ in range(_MAX_DEPTH):
            text = _INNERMOST.sub(lambda found: self._value(found[1], depth), text)
        return text.replace("\\{", "{").replace("\\}", "}")

    def _value(self, name: str, depth: int) -> str:
        kind, _, rest = name.partition(":")
        if reference := re.fullmatch(r"\[(.+)\](\w+)", name):
            return "\n".join(self._read(reference[1], reference[2], depth + 1))
        if kind == "posargs":
            return rest
        if kind == "tty":
            return rest.partition(":")[2]
        if kind == "env":
            variable, has_default, default = rest.partition(":")
            for line in self._set_variables():
                if line.partition("=")[0].strip() == variable and "{" not in line:
                    return line.partition("=")[2].strip()
            return default if has_default else UNKNOWN
        installed = self.root
        if any(path.startswith("src/") for path in self.project.files):
            installed += "/src"
        known = {
            "toxinidir": self.root,
            "toxroot": self.root,
            "envpython": "python",
            "basepython": "python",
            "envname": self.name,
            "envsitepackagesdir": installed,
            "/": "/",
            ":": ":",
        }
        return known.get(name.replace("_", ""), UNKNOWN)

    def _set_variables(self) -> list[str]:
        """As written, since they may refer to each other."""
        base = self.sections.get("testenv", {})
        value = base.get("setenv") or base.get("set_env") or ""
        if isinstance(value, dict):
            return [f"{name}={item}" for name, item in value.items()]
        return str(value).splitlines()

    def steps(self) -> list[Step]:
        folder = posixpath.normpath("".join(self.values("changedir", "change_dir")))
        if not any(path.startswith(f"{folder}/") for path in self.project.files):
            folder = "."  # It is a temporary one, which keeps the sources from being imported.
        inside = replace(self, root=posixpath.relpath("/", f"/{folder}"))
        env = {}
        for line in inside.values("setenv", "set_env"):
            name, is_set, value = line.partition("=")
            if is_set:
                env[name.strip()] = value.strip()
        steps = []
        for command in inside.values("commands_pre") + inside.values("commands"):
            words = shlex.split(command) if isinstance(command, str) else command
            words = [word for word in words if word]
            # tox ignores the outcome of a command that starts with a dash.
            if words and not words[0].startswith("-"):
                steps.append(Step(words, env, folder))
        return steps

    def needs(self) -> Needs:
        arguments: list[str] = []
        for line in self.values("deps"):
            arguments += line.split() if line.startswith("-") else [line]
        extras = re.findall(r"[\w.-]+", " ".join(self.values("extras")))
        groups = re.findall(r"[\w.-]+", " ".join(self.values("dependency_groups")))
        return python_steps.of_pip(arguments) + Needs((), tuple(extras), tuple(groups))


def read(project: Project) -> Iterator[Candidate | None]:
    source, sections = _settings(project)
    core = sections.get("tox", {})
    names = _listed(core.get("envlist") or core.get("env_list") or "")
    environments = [_Environment(project, sections, name) for name in _ranked(names)]
    default = _Environment(project, sections, _OURS)
    environments += [default, *(replace(default, name=name) for name in ("test", "tests", "unit"))]
    chosen = next((one for one in environments if any(map(python_steps.is_test, one.steps()))), default)
    steps, needs = chosen.steps(), chosen.needs()
    others = [
        replace(default, name=name) for name in names if "doctest" in name and not _INTERPRETER.match(name)
    ]
    with_doctests, their_needs = list(steps), needs
    for other in others:
        if doctests := list(filter(python_steps.is_test, other.steps())):
            with_doctests += doctests
            their_needs += other.needs()
    for other in others:
        if steps and (sphinx := _sphinx_doctests(other)):
            yield python_steps.candidate(
                project, source, [*with_doctests, sphinx], their_needs + other.needs()
            )
    yield python_steps.candidate(project, source, with_doctests, their_needs)
    yield python_steps.candidate(project, source, steps, needs)


def _sphinx_doctests(environment: _Environment) -> Step | None:
    """Without `-W`: with no network, each link to another project's manual is a warning."""
    for step in environment.steps():
        if not re.search(r"sphinx.* -[bM] ?doctest\b", " ".join(step.words)):
            continue
        for word in step.words:
            if posixpath.normpath(f"{step.folder}/{word}/conf.py") in environment.project.files:
                words = ["python", *SPHINX_DOCTESTS.split(), posixpath.normpath(word), ".tox/doctest"]
                return replace(step, words=words)
    return None


def _settings(project: Project) -> tuple[str, dict[str, dict[str, Any]]]:
    """The file that tox would read, with its sections under the names that they have in tox.ini."""
    ini = project.section("tox.ini") or {}
    if any(title.startswith("testenv") for title in ini):
        return "tox.ini", ini
    cfg = project.section("setup.cfg") or {}
    if "tox:tox" in cfg:
        return "setup.cfg", cfg | {"tox": cfg["tox:tox"]}
    source, table = "pyproject.toml", project.section("pyproject.toml", "tool", "tox")
    if table is None:
        source, table = "tox.toml", project.section("tox.toml") or {}
    if "legacy_tox_ini" in table:
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
        parser.read_string(table["legacy_tox_ini"])
        return source, {title: dict(parser[title]) for title in parser.sections()}
    sections = {"tox": table, "testenv": table.get("env_run_base", {})}
    for name, section in table.get("env", {}).items():
        sections[f"testenv:{name}"] = section
    return source, sections


def _listed(value: str | list[Any]) -> list[str]:
    if isinstance(value, list):
        value = ",".join(name for name in value if isinstance(name, str))
    return _expand(value.replace("\n", ","))


def _ranked(names: list[str]) -> list[str]:
    """The usual ones first, and among them those for this Python and the newest of everything else."""

    def rank(name: str) -> tuple[object, ...]:
        factors = name.split("-")
        others = [one for one in factors if not _INTERPRETER.fullmatch(one)]
        is_ours = any(one.replace(".", "") in (_OURS, _OURS[2:]) for one in factors)
        versions = [re.sub(r"\D", "", one) for one in others]
        return not any(map(_SPECIAL.search, factors)), is_ours, others != factors, -len(others), versions

    ranked = []
    for name in sorted(names, key=rank, reverse=True):
        if rank(name)[1]:
            ranked.append(name)
        else:
            ranked.append("-".join(_OURS if _INTERPRETER.fullmatch(one) else one for one in name.split("-")))
    return list(dict.fromkeys(ranked))


def _expand(text: str) -> list[str]:
    """`py{310-311}-{a,b}, docs` as five names."""
    names: list[str] = []
    pending = re.split(r",(?![^{]*\})", re.sub(r"\s", "", text))
    while pending and len(names) + len(pending) < _MAX_ENVIRONMENTS:
        name = pending.pop(0)
        if not (group := _INNERMOST.search(name)):
            names.append(name)
            continue
        choices: list[str] = []
        for choice in group[1].split(","):
            if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice):
                choices += map(str, range(int(span[1]), int(span[2]) + 1))
            else:
                choices.append(choice)
        pending[:0] = [name[: group.start()] + choice + name[group.end() :] for choice in choices]
    return [name for name in names if name]
