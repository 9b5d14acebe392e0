"""Which `services` and `prepare` a project's own files suggest. A trial decides."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from pizarra.setup.compose import Container, in_container
from schemas.config import USUAL_PORTS, Service
from workspace.runners.declared import ci
from workspace.runners.declared.python_steps import is_test, started
from workspace.runners.declared.steps import UNKNOWN, Step, of_script
from workspace.runners.project import Project

_IMAGES = {
    "postgres": re.compile(r"postgres(ql)?|postgis|pgvector|timescaledb(-ha)?"),
    "redis": re.compile(r"redis(-stack(-server)?)?|valkey"),
}
_NAME = re.compile(r"\w[\w.-]*")
_PREPARES = re.compile(
    r"(?<![a-z])(migrate|migrations?(?![/\w])|pre[-_]?start|alembic upgrade|db upgrade|seed|init[-_]?db"
    r"|db[: _-](push|setup|init|prepare|schema)|(setup|create)[-_]db)|^psql .*(-f|--file)"
)
_UNDOES = re.compile(r"down|rollback|revert|--check|--dry-run|^(echo|git|pip3?|chmod|curl|wget|sudo)\b")
_SCRIPTS = ("db:migrate", "migrate", "migration:run", "db:setup")


def built_in(container: Container) -> str | None:
    """The service that stands in for its image."""
    name = re.split("[:@]", container.image.partition("@")[0].rpartition("/")[2])[0]
    for kind, pattern in _IMAGES.items():
        if pattern.fullmatch(name):
            return kind
    return None


def services(containers: list[Container]) -> dict[str, Service]:
    """Of two of a kind, the one that is named for tests, or else the first."""
    found: dict[str, Service] = {}
    for container in sorted(containers, key=lambda one: "test" not in one.name):
        kind = built_in(container)
        if kind is None or kind in found:
            continue
        port = container.ports.get(USUAL_PORTS[kind])
        if port == USUAL_PORTS[kind]:
            port = None
        if kind == "postgres":
            user = _named(container, "POSTGRES_USER", "POSTGRESQL_USERNAME") or "postgres"
            database = _named(container, "POSTGRES_DB", "POSTGRESQL_DATABASE") or user
            found[kind] = Service(port=port, user=user, database=database)
        else:
            found[kind] = Service(port=port)
    return found


def _named(container: Container, *variables: str) -> str | None:
    for variable in variables:
        if _NAME.fullmatch(value := container.env.get(variable, "")):
            return value
    return None


def prepares(project: Project, containers: list[Container]) -> list[str]:
    """The likeliest first."""
    found = []
    for job in ci.jobs(project):
        before = []
        for step in job.steps:
            if is_test(step):
                break
            before.append(Step(in_container(step.words), step.env, step.folder))
        found.append(_command(project, before))
    for container in containers:
        if not container.image:
            found.append(_command(project, of_script(container.command, {})))
    found += _customary(project)
    return list(dict.fromkeys(filter(None, found)))


def _command(project: Project, steps: list[Step]) -> str:
    """Those of the steps that seem to fill a database, as one command."""
    commands = []
    for step in steps:
        words = step.words
        if words[1:2] == ["-c"] and words[0].endswith("sh"):
            command = _command(project, of_script(" ".join(words[2:3]), {}))
        elif _PREPARES.search(" ".join(words)) and not _UNDOES.search(" ".join(words)):
            # The project's own programs are first on the PATH of every run.
            if words[0] in ("poetry", "pdm", "pipenv") and words[1:2] == ["run"]:
                words = words[2:]
            command = shlex.join(words)
        else:
            continue
        if command and step.folder != ".":
            command = f"(cd {shlex.quote(step.folder)} && {command})"
        if command and UNKNOWN not in command:
            commands.append(command)
    return " && ".join(commands)


def _customary(project: Project) -> Iterator[str]:
    for name in _SCRIPTS:
        if name in project.scripts:
            yield f"{project.package_manager} run {name}"
    if "alembic.ini" in project.files or project.section("pyproject.toml", "tool", "alembic"):
        yield started(project, ["python", "-m", "alembic", "upgrade", "head"])
    if any(posixpath.dirname(path).startswith("prisma/migrations") for path in project.files):
        yield "prisma migrate deploy"
    if any(path.startswith("knexfile.") for path in project.files):
        yield "knex migrate:latest"
