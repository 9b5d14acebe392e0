"""The user's `config.toml`, and the part of it that a task's trail records."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from schemas import places
from schemas.base import Count, Dollars, Message, Positive
from schemas.roles import EffortKey, ModelKey, Role

Backend = Literal["anthropic", "bedrock", "vertex", "openai", "local"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
SandboxMode = Literal["auto", "required", "off"]
Limit = Annotated[float, Meta(ge=0, le=1_000_000)]
Seconds = Annotated[float, Meta(gt=0, le=1_000_000)]
# Everything, nothing, or a list of hosts, each perhaps with a port.
Network = bool | tuple[str, ...]
ForgeKind = Literal["github", "gitea"]
ProfileName = Literal["full", "whole_files", "embedded", "embedded_tools"]

USUAL_PORTS = {"postgres": 5432, "redis": 6379}
TOKEN_NAMES: dict[ForgeKind, tuple[str, ...]] = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitea": ("GITEA_TOKEN",),
}


class Price(Message, frozen=True):
    """USD per million tokens. Cache reads default to 0.1 times the input price, writes to 1.25 times.

    A call whose prompt has more than `long_prompt_tokens` costs `long_prompt_factor` times as much."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    long_prompt_tokens: Positive | None = None
    long_prompt_factor: Annotated[float, Meta(ge=1, le=1000)] = 1


class Service(Message, frozen=True):
    """A server that each run gets. `postgres` and `redis` are built in; others need `start` and `port`."""

    start: str | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    user: str | None = None
    database: str | None = None


def _ports(services: dict[str, Service]) -> dict[str, int]:
    return {name: service.port or USUAL_PORTS[name] for name, service in services.items()}


def _check_services(services: dict[str, Service]) -> None:
    for name, service in services.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
            raise ValueError(f"services: {name!a} must be letters, digits, - and _, and start with a letter")
        if name not in USUAL_PORTS and not (service.start and service.port):
            raise ValueError(
                f"services.{name} needs `start` and `port`: only postgres and redis are built in"
            )
        for given in (service.user, service.database):
            if given is not None and name != "postgres":
                raise ValueError(f"services.{name}: `user` and `database` are only for postgres")
            if given is not None and not (given.isprintable() and 0 < len(given.encode()) < 64):
                raise ValueError(f"services.{name}: {given!a} must be 1 to 63 bytes of printable text")
    owners: dict[int, str] = {}
    for name, port in _ports(services).items():
        if owners.setdefault(port, name) != name:
            raise ValueError(f"services: {owners[port]} and {name} both use port {port}; change one's `port`")


class RepoConfig(Message, frozen=True):
    """The user's settings for one repository."""

    test: str | None = None
    setup: str | None = None
    base: str | None = None
    env: tuple[str, ...] = ()
    env_file: str | None = None
    network: Network = False
    registries: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    services: dict[str, Service] = {}  # noqa: RUF012
    prepare: str | None = None
    test_parallel: Positive | None = None
    known_failures: tuple[str, ...] = ()
    unproven_timeout_s: Limit | None = None
    fix: str | None = None
    checks: tuple[str, ...] = ()
    lend: tuple[str, ...] = ()
    sign: bool = False
    signoff: bool = False
    allow: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    forge: ForgeKind | None = None
    forge_url: str | None = None
    pull_request: bool = False
    watch_label: str | None = None
    remote: str | None = None
    follow_pulls: bool | None = None
    review_pulls: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.network, tuple):
            places.check("network", self.network)
        places.check("registries", self.registries)
        _check_services(self.services)
        if not self.forge and (self.pull_request or self.watch_label or self.forge_url):
            raise ValueError('pull_request, watch_label and forge_url need forge = "github" or "gitea"')
        if self.review_pulls and not self.forge:
            raise ValueError('review_pulls needs forge = "github" or "gitea"')
        if self.forge and (granted := set(self.env).intersection(TOKEN_NAMES[self.forge])):
            raise ValueError(f"env: {min(granted)} is the forge's token, and tests may not have it")


class Config(Message, frozen=True):
    """The board's settings."""

    backend: Backend = "anthropic"
    base_url: str = ""
    local_model: str = "HuggingFaceTB/SmolLM3-3B"
    local_tools: bool = False
    whole_files: bool = False
    context_tokens: Positive | None = None
    parallel: Positive = 8
    max_corrections: Count = 2
    model_retries: Count = 6
    task_budget_usd: Dollars = 2.0
    daily_budget_usd: Dollars = 20.0
    test_timeout_s: Seconds = 600
    test_memory_mb: Positive | None = None
    test_processes: Positive = 1000
    test_disk_mb: Positive = 10_000
    unproven_timeout_s: Limit = 120
    stall_timeout_s: Seconds = 30
    forge_poll_s: Seconds = 30
    sandbox: SandboxMode = "auto"
    second_opinion: bool = True
    hook_gate: bool = False
    notify: str = ""
    broker: str = ""
    remote_roles: tuple[Role, ...] = ()
    # msgspec copies empty defaults for each instance.
    models: dict[ModelKey, str] = {}  # noqa: RUF012
    effort: dict[EffortKey, Effort] = {}  # noqa: RUF012
    prices: dict[str, Price] = {}  # noqa: RUF012
    repos: dict[str, RepoConfig] = {}  # noqa: RUF012


class ModelPolicy(Message, frozen=True):
    """Which model plays each role. With `tests_decide` there is no tester, and no review that binds."""

    backend: Backend
    roles: dict[str, str]
    whole_files: bool
    tests_decide: bool

    @property
    def has_reviewer(self) -> bool:
        return not self.tests_decide


class RunLimits(Message, frozen=True):
    """For one run and all its processes. A null `memory_mb` is half of what the machine has."""

    memory_mb: Positive | None = None
    processes: Positive = 1000
    disk_mb: Positive = 10_000


class ProjectPolicy(Message, frozen=True):
    """How a project's tests run. A null `command` is detected from the base; an empty one means no tests.

    Commands run in `folder`, a path from the repository's root."""

    command: str | None
    setup: str | None
    env: tuple[str, ...]
    env_file: str | None
    network: Network
    parallel: Positive | None
    known_failures: tuple[str, ...]
    timeout_s: Seconds
    sandbox: SandboxMode
    unproven_timeout_s: Limit = 120
    fix: str | None = None
    checks: tuple[str, ...] = ()
    folder: str = ""
    lend: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    registries: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    limits: RunLimits = RunLimits()
    services: dict[str, Service] = {}  # noqa: RUF012
    prepare: str | None = None

    @property
    def ports(self) -> dict[str, int]:
        """Each service's port, in a network of the run's own."""
        return _ports(self.services)


class TestPolicy(ProjectPolicy, frozen=True):
    """How the tests of a task's project run. `others` are the repository's other folders with settings."""

    others: tuple[ProjectPolicy, ...] = ()
