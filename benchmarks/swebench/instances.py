"""The instances, and for each one its clone and its test command."""

import re
import tomllib
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated

import msgspec

from blackboard.config import repo_config
from schemas import codec
from schemas.base import GitId
from schemas.config import Config, RepoConfig
from schemas.errors import Invalid
from workspace.git import repository


class Instance(msgspec.Struct, frozen=True):
    """A row's other fields, with the answer, the hidden tests and the hints, are dropped as it is read."""

    instance_id: Annotated[str, msgspec.Meta(pattern=r"\A[\w.-]+\Z")]
    repo: Annotated[str, msgspec.Meta(pattern=r"\A(\w[\w.-]*/)?\w[\w.-]*\Z")]
    base_commit: GitId
    problem_statement: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=500_000)]
    version: str | float | None = None

    @property
    def digest(self) -> str:
        return sha256(self.instance_id.encode()).hexdigest()[:12]

    @property
    def task_id(self) -> str:
        if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", self.instance_id):
            return self.instance_id
        return f"{self.digest}-{re.sub(r'[^A-Za-z0-9_-]', '-', self.instance_id)[-60:]}"


@dataclass(frozen=True)
class Problem:
    """An instance that is ready to be worked on."""

    instance: Instance
    clone: Path
    settings: RepoConfig


def read_instances(path: Path) -> list[Instance]:
    found: dict[str, Instance] = {}
    for number, row in enumerate(path.read_bytes().splitlines(), 1):
        if not row.strip():
            continue
        try:
            instance = msgspec.json.decode(row, type=Instance)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Invalid(f"{path}, line {number}: {error}") from None
        if instance.instance_id in found:
            raise Invalid(f"{path}, line {number}: {instance.instance_id} is there twice")
        found[instance.instance_id] = instance
    if not found:
        raise Invalid(f"{path} holds no instance")
    return list(found.values())


def read_test_settings(path: Path) -> dict[str, RepoConfig]:
    try:
        tables = tomllib.loads(path.read_text())
        return {name: codec.parse(RepoConfig, table) for name, table in tables.items()}
    except (ValueError, Invalid) as error:
        raise Invalid(f"{path}: {error}") from None


def problem_of(instance: Instance, clones: Path, tests: dict[str, RepoConfig], config: Config) -> Problem:
    clone = _clone(clones, instance.repo)
    if not repository.resolve(clone, instance.base_commit):
        raise Invalid(f"{instance.instance_id}: {clone} has no commit {instance.base_commit}; fetch it")
    names = (instance.instance_id, f"{instance.repo}@{instance.version}", instance.repo)
    given = next((tests[name] for name in names if name in tests), repo_config(config, clone))
    if not given.test:
        raise Invalid(
            f'{instance.instance_id} has no test command; put `test` under ["{instance.repo}"] in a file '
            f"for --tests, or run `pizarra init --repo {clone}`"
        )
    # Never the network or the user's variables, through which the answer could be fetched.
    settings = RepoConfig(
        test=given.test,
        setup=given.setup,
        test_parallel=given.test_parallel,
        known_failures=given.known_failures,
        unproven_timeout_s=given.unproven_timeout_s,
        fix=given.fix,
        checks=given.checks,
        allow=given.allow,
    )
    return Problem(instance, clone, settings)


def _clone(clones: Path, repo: str) -> Path:
    names = dict.fromkeys((repo.replace("/", "__"), repo, repo.rpartition("/")[2]))
    for name in names:
        for folder in (clones / name, clones / f"{name}.git"):
            if (folder / ".git").exists() or (folder / "HEAD").is_file():
                return folder.resolve()
    raise Invalid(f"{clones} has no clone of {repo}; it was looked for as {', '.join(names)}")
