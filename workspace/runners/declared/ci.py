"""Reads the jobs of GitHub's workflows and of GitLab's CI."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from workspace.runners.declared.steps import UNKNOWN, Step, of_script
from workspace.runners.project import Project

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_USUAL = re.compile(r"(run[-_])?(unit[-_]?)?(tests?|testing|pytest|unit|ci|build|main)(\.ya?ml)?")


@dataclass(frozen=True)
class Job:
    file: str
    name: str
    steps: list[Step]
    # The containers beside it, each with its settings as GitHub's workflows spell them.
    services: dict[str, Any]


def jobs(project: Project) -> list[Job]:
    """With their steps in this project's folder. Those with the usual names for tests come first."""
    root, found = Project(project.draft), []
    for job in (*_github(root), *_gitlab(root)):
        steps = []
        for step in job.steps:
            folder = posixpath.relpath(f"/{step.folder}", f"/{project.folder}")
            if not folder.startswith(".."):
                steps.append(replace(step, folder=folder))
        found.append(replace(job, steps=steps))
    return sorted(found, key=lambda job: (_is_unusual(job.name), _is_unusual(job.file)))


def _is_unusual(name: str) -> bool:
    return not _USUAL.fullmatch(posixpath.basename(name).lower())


def _github(root: Project) -> Iterator[Job]:
    for file in filter(_WORKFLOW.fullmatch, root.files):
        workflow = root.section(file) or {}
        for name, job in _table(workflow, "jobs").items():
            if re.match("windows|macos", str(_table(job).get("runs-on"))):
                continue
            defaults = _table(workflow, "defaults", "run") | _table(job, "defaults", "run")
            steps = []
            for step in map(_table, _list(job, "steps")):
                if re.search(r"(?i)==\s*'(windows|macos)", str(step.get("if"))):
                    continue
                env = _variables(_table(workflow, "env") | _table(job, "env") | _table(step, "env"))
                folder = str((defaults | step).get("working-directory", "."))
                steps += of_script(str(step.get("run", "")), env, folder)
            yield Job(file, name, steps, _table(job, "services"))


def _gitlab(root: Project) -> Iterator[Job]:
    pipeline = root.section(".gitlab-ci.yml") or {}
    for name, job in pipeline.items():
        before = _list(job, "before_script") or _list(pipeline, "before_script")
        lines = [line for line in before + _list(job, "script") if isinstance(line, str)]
        env = _variables(_table(pipeline, "variables") | _table(job, "variables"))
        services = {}
        for service in _list(job, "services") or _list(_table(pipeline, "default") or pipeline, "services"):
            image = str(_table(service).get("name", service))
            alias = str(_table(service).get("alias", posixpath.basename(image).partition(":")[0]))
            services[alias] = {"image": image, "env": env | _table(service, "variables")}
        yield Job(".gitlab-ci.yml", name, of_script("\n".join(lines), env), services)


def _variables(table: dict[str, Any]) -> dict[str, str]:
    env = {}
    for name, value in table.items():
        env[name] = value if isinstance(value, str) and "$" not in value else UNKNOWN
    return env


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}


def _list(table: Any, key: str) -> list[Any]:
    value = _table(table).get(key, [])
    return value if isinstance(value, list) else [value]
