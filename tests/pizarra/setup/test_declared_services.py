import json
import tomllib

import pytest

from pizarra.setup.compose import containers
from pizarra.setup.declared_services import prepares, services
from schemas.config import Service
from tests.support.needs import needs
from tests.support.world import write_files
from workspace.runners.project import Project

COMPOSE = """
x-db: &db
  image: docker.io/postgis/postgis:16
services:
  db:
    <<: *db
    env_file: [.env]
    environment:
      - POSTGRES_DB=${NAME:?}_${STAGE:-dev}
  cache: {image: "redis:7-alpine"}
  mail: {image: axllent/mailpit}
  api:
    build: api
    command: sh -c "python manage.py migrate && python manage.py runserver"
"""
OVERRIDE = (
    'services: {db: {ports: ["127.0.0.1:${PORT}:5432"]}, cache: {ports: [{published: 6379, target: 6379}]}}'
)
WORKFLOW = """
jobs:
  test:
    defaults: {run: {working-directory: api}}
    services:
      db: {image: postgres, env: {POSTGRES_USER: ci}, ports: ["5432:5432"]}
    steps:
      - run: pip install -r requirements.txt
      - run: docker compose run --rm -e A=b api bash scripts/prestart.sh
      - run: pytest
      - run: alembic upgrade other
"""


def declared(bench, files, folder="api", untracked=None):
    repo = bench.use(files)
    write_files(repo, untracked or {})
    project = Project(bench.draft(), folder)
    found = containers(project, repo)
    return services(found), prepares(project, found)


def test_compose_is_read_with_its_override_and_variables(bench):
    files = {"compose.yml": COMPOSE, "compose.override.yml": OVERRIDE, "api/alembic.ini": ""}
    dotenv = {".env": "NAME=shop\nPORT=5433\nPOSTGRES_USER=${NAME}_user\n"}
    assert declared(bench, files, untracked=dotenv) == (
        {"postgres": Service(port=5433, user="shop_user", database="shop_dev"), "redis": Service()},
        ["python manage.py migrate", "python3 -m alembic upgrade head"],
    )


def test_a_job_counts_for_the_project_that_it_tests(bench):
    files = {".github/workflows/ci.yml": WORKFLOW, "api/a.py": "", "web/a.js": ""}
    postgres = {"postgres": Service(user="ci", database="ci")}
    assert declared(bench, files) == (postgres, ["bash scripts/prestart.sh"])
    assert containers(Project(bench.draft(), "web"), bench.world.repo) == []


def test_gitlabs_services_take_the_jobs_variables(bench):
    pipeline = "services: [postgres:16]\nvariables: {POSTGRES_DB: shop}\ntest: {script: [pytest]}"
    found, _ = declared(bench, {".gitlab-ci.yml": pipeline}, "")
    assert found == {"postgres": Service(user="postgres", database="shop")}


@pytest.mark.parametrize("text", ["[", "services: 3", "services: {db: [], a: {ports: 1, env_file: [[]]}}"])
def test_a_malformed_file_declares_nothing(bench, text):
    assert declared(bench, {"compose.yml": text}, "") == ({}, [])


@needs("redis-server")
def test_init_keeps_the_prepare_that_works_and_names_other_images(bench, world):
    compose = {
        "cache": {"image": "redis"},
        "mail": {"image": "mailpit", "ports": ["1025:1025"]},
        "old": {"build": ".", "command": "sh migrate.sh"},
        "new": {"build": ".", "command": "sh seed.sh"},
    }
    files = {"compose.yml": json.dumps({"services": compose}), "seed.sh": 'redis-cli -u "$REDIS_URL" set a b'}
    repo = bench.use(files)
    test = 'redis-cli -u "$REDIS_URL" get a | grep b'
    assert 'mail = { start = "COMMAND", port = 1025 }' in world.cli("init", "--test", test).stdout
    written = tomllib.loads((world.board / "config.toml").read_text())["repos"][str(repo)]
    assert written == {"test": test, "services": {"redis": {}}, "prepare": "sh seed.sh"}


def test_a_server_that_does_not_come_up_is_named(bench, world):
    bench.use({"compose.yml": "services: {cache: {image: redis}}"})
    bench.program("redis-server", "echo out of order; exit 1")
    done = world.cli("init", "--test", "false", code=1)
    assert "without a service" in done.stderr and "out of order" in done.stderr
