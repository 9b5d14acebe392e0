"""Reads the containers that a project declares, in its compose files and in the jobs of its CI."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import pairwise
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from workspace.runners.declared import ci
from workspace.runners.declared.python_steps import is_test
from workspace.runners.project import Project

# The usual file, and then those for development and for tests. Those for production are not read.
_COMPOSE_FILES = tuple(
    f"{stem}{kind}.{ending}"
    for kind in ("", ".override", ".dev", ".local", ".ci", ".test")
    for stem in ("compose", "docker-compose")
    for ending in ("yaml", "yml")
)
_VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)(?::?([-?+])([^{}]*))?\}")


@dataclass(frozen=True)
class Container:
    """`image` is empty if the project builds it. `ports` has the machine's port for each of its own."""

    name: str
    source: str
    image: str
    env: dict[str, str]
    ports: dict[int, int]
    command: str


def containers(project: Project, repo: Path) -> list[Container]:
    """Those of the CI come first, as they are meant for tests."""
    root = Project(project.draft)
    found: list[Container] = []
    named: list[str] = []
    for job in ci.jobs(root):
        if not _works_on(job, project.folder):
            continue
        for name, settings in job.services.items():
            found.append(_container(name, job.file, _merged(settings), {}))
        if "test" not in f"{job.file} {job.name}" and not any(map(is_test, job.steps)):
            continue  # The files that it names may be for production.
        for step in job.steps:
            named += _files_named_by(step.words, step.folder)
    for files in (list(dict.fromkeys(named)), _usual_files(project)):
        found += _of_compose([path for path in files if path in root.files], root, repo)
    return found


def _works_on(job: ci.Job, folder: str) -> bool:
    """A step runs in the folder, or names it."""
    for step in job.steps:
        for word in (step.folder, *step.words):
            if not folder or re.search(rf"(^|[=/]){re.escape(folder)}(/|$)", word):
                return True
    return False


def in_container(words: list[str]) -> list[str]:
    """The command that `docker compose run` or `exec` starts. Any other stays as it is."""
    if not _is_compose(words):
        return words
    rest = iter(words)
    for word in rest:
        if word in ("run", "exec"):
            break
    for word in rest:
        if word in ("-e", "--env", "-u", "--user", "-w", "--workdir", "-v", "--volume", "--name"):
            next(rest, None)
        elif not word.startswith("-"):
            break  # The service's name.
    return list(rest)


def _is_compose(words: list[str]) -> bool:
    return words[:2] == ["docker", "compose"] or words[:1] == ["docker-compose"]


def _files_named_by(words: list[str], folder: str) -> Iterator[str]:
    if _is_compose(words) and {"up", "run"}.intersection(words):
        for option, value in pairwise(words):
            if option in ("-f", "--file"):
                yield posixpath.normpath(posixpath.join(folder, value))


def _usual_files(project: Project) -> list[str]:
    for outer in (project, *project.above):
        if names := [name for name in _COMPOSE_FILES if name in outer.files]:
            return [posixpath.join(outer.folder, name) for name in names]
    return []


def _of_compose(files: list[str], root: Project, repo: Path) -> Iterator[Container]:
    """A later file overrides an earlier one."""
    if not files:
        return
    folder = posixpath.dirname(files[0])
    variables = _dotenv(root, repo, posixpath.join(folder, ".env"))
    services: dict[str, dict[str, Any]] = {}
    for path in files:
        for name, written in _merged(root.section(path, "services")).items():
            settings, earlier = _merged(written), services.get(name, {})
            env = _env(earlier)
            for file in _listed(settings.get("env_file")):
                file = _merged(file).get("path", file)
                env = _dotenv(root, repo, posixpath.join(folder, str(file))) | env
            services[name] = {"source": path} | earlier | settings | {"environment": env | _env(settings)}
    for name, settings in services.items():
        yield _container(name, settings["source"], settings, variables)


def _container(name: str, source: str, settings: dict[str, Any], variables: dict[str, str]) -> Container:
    env = {}
    for key, value in _env(settings).items():
        env[key] = _expanded(value, variables)
    ports = {}
    for port in _listed(settings.get("ports")):
        if isinstance(port, dict):
            port = f"{port.get('published')}:{port.get('target')}"
        pair = re.search(r"(?<![\d-])(\d{1,5}):(\d{1,5})(/tcp)?$", _expanded(str(port), variables))
        if pair and 0 < int(pair[1]) < 65536:
            ports[int(pair[2])] = int(pair[1])
    image = _expanded(str(settings.get("image", "")), variables)
    if "build" in settings:
        image = ""
    command = settings.get("command") or settings.get("entrypoint") or ""
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    return Container(name, source, image, env, ports, str(command))


def _env(settings: dict[str, Any]) -> dict[str, str]:
    written = settings.get("environment", settings.get("env"))
    if not isinstance(written, list):
        return {name: str(value) for name, value in _merged(written).items()}
    env = {}
    for entry in written:
        name, has_value, value = str(entry).partition("=")
        env[name] = value if has_value else f"${name}"
    return env


def _dotenv(root: Project, repo: Path, path: str) -> dict[str, str]:
    """The user's file, as compose would read it, or else the project's example of it."""
    path = posixpath.normpath(path)
    text = root.text(path) or root.text(f"{path}.example") or root.text(f"{path}.sample")
    with suppress(OSError, ValueError):
        # The project names this file, so it may not lead out of the checkout.
        if (repo / path).resolve().is_relative_to(repo) and (repo / path).is_file():
            text = (repo / path).read_text(errors="replace")
    values: dict[str, str] = {}
    for name, value in dotenv_values(stream=StringIO(text), interpolate=False).items():
        values[name] = _expanded(value or "", values)
    return values


def _expanded(text: str, variables: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        known = variables.get(match[1] or match[2], "")
        if match[3] == "-" and not known:
            return match[4]
        if match[3] == "+" and known:
            return match[4]
        return known

    return _VARIABLE.sub(value, text)


def _merged(value: Any) -> dict[str, Any]:
    """A mapping, with what its `<<` brings in. Anything else is empty."""
    if not isinstance(value, dict):
        return {}
    merged: dict[str, Any] = {}
    for other in reversed(_listed(value.get("<<"))):
        merged |= _merged(other)
    return merged | {key: item for key, item in value.items() if key != "<<"}


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []
