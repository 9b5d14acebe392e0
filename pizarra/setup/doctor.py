"""Checks that this machine and the config can run a board."""

import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agents.model import prices
from agents.model.access import model_access
from agents.model.interface import CallError
from agents.model.meter import LEAST_MAX_TOKENS
from agents.model.sizes import Sizes
from agents.model.structured import reply_schema
from agents.model.trial import try_models
from agents.runtime.conventions import cut_notice
from agents.runtime.tools.toolbox import described
from agents.small.embedded.fetch import check_extra
from blackboard import atomic, heartbeat
from blackboard.board import Board
from blackboard.config import load_config
from blackboard.home import expanded
from blackboard.lock import is_supervised
from blackboard.queues import BEAT_S
from blackboard.transport import open_queue
from pizarra.forge.hosted import Hosted
from pizarra.setup.service_check import try_services
from pizarra.supervisor.delivery import check_signoff
from pizarra.supervisor.loop import check_credentials
from pizarra.tasks.settings import Settings, dollars
from schemas import replies
from schemas.base import Message
from schemas.calls import Prompt
from schemas.config import Config
from schemas.curation import CuratorReply
from schemas.errors import PizarraError
from schemas.roles import AGENTS, ROLES
from workspace.git import repository
from workspace.git.command import git, line
from workspace.git.draft import Draft
from workspace.git.store import Store
from workspace.sandbox import apparmor, bubblewrap, isolation

_OLDEST_GIT = (2, 39)
_LEAST_FREE_BYTES = 100_000_000
# About what a role's instructions and tools come to, with a short request.
_LEAST_PROMPT_TOKENS = 5000
_REPLIES: dict[str, type[Message]] = {
    "planner": replies.PlanReply,
    "tester": replies.TesterReport,
    "builder": replies.WorkReport,
    "reviewer": replies.Verdict,
    "analyzer": replies.Analysis,
    "synthesis": replies.Synthesis,
}


@dataclass(frozen=True)
class Check:
    name: str
    detail: str = ""
    problem: str | None = None


def examine(board: Board, *, live: bool) -> Iterator[Check]:
    """Only with `live` is a model called."""
    checks: dict[str, Callable[[Board], str]] = {
        "board": _board,
        "git": _git,
        "config": _config,
        "models": _models,
        "budgets": _budgets,
        "sandbox": _sandbox,
        "supervisor": lambda board: "running" if is_supervised(board) else "not running",
    }
    with suppress(PizarraError):
        if load_config(board).broker:
            checks |= {"broker": _broker, "mount": _mount, "workers": _workers}
        elif load_config(board).remote_roles:
            checks["workers"] = _remote_roles_without_broker
    for name, check in checks.items():
        yield _checked(name, partial(check, board))
    with suppress(PizarraError):
        config = load_config(board)
        for entry, own in config.repos.items():
            if own.services or own.prepare:
                yield _checked("services", partial(try_services, board, config, entry))
            conventions = _checked("rules", partial(_conventions, board, entry, own.base))
            if conventions.detail:
                yield conventions
            if own.signoff:
                yield _checked("signoff", partial(check_signoff, expanded(entry)))
            if own.forge:
                yield _checked("forge", partial(_forge, Hosted(expanded(entry), own)))
    if live:
        yield from _try_models(board)


def _checked(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, check())
    except (PizarraError, OSError) as error:
        return Check(name, problem=str(error))


def _conventions(board: Board, entry: str, base: str | None) -> str:
    store = Store(board.work, repository.find_root(expanded(entry)))
    tree = store.copy_commit(repository.resolve_base(store.repo, base or "HEAD"))
    notice = cut_notice(Draft(store, tree), Sizes().conventions_chars)
    return notice and f"{entry}: {notice}"


def _forge(hosted: Hosted) -> str:
    address = hosted.address()
    return f"{address.url}, from the fork {address.fork.url}" if address.fork else address.url


def _try_models(board: Board) -> Iterator[Check]:
    try:
        _models(board)
    except (PizarraError, OSError):
        yield Check("live", problem="no model was tried, for the reason above")
        return
    settings = Settings(board)
    if settings.provider.embedded:
        yield Check("live", "the embedded model needs no key, and starts with the supervisor")
        return
    for trial in try_models(settings.config, partial(_trial_prompt, settings.config)):
        if trial.problem:
            yield Check("live", f"{trial.model}: ", trial.problem)
        else:
            yield Check(
                "live", " ".join([f"{trial.model}: answers, for ${trial.cost_usd:.5f}.", *trial.notes])
            )


def _trial_prompt(config: Config, role: str) -> Prompt:
    tools = tuple(map(described, ROLES[role].tools))
    if config.whole_files:
        tools = ()
    schema = reply_schema(_REPLIES.get(role, CuratorReply))
    return Prompt("doctor", "This is a test of the connection.", "Say OK.", tools, schema)


def _board(board: Board) -> str:
    free = shutil.disk_usage(board.root).free
    if free < _LEAST_FREE_BYTES:
        raise PizarraError(f"{board.root} has only {free / 1e6:.0f} MB free; try `pizarra gc`")
    return f"{board.root}, {free / 1e9:.1f} GB free"


def _git(board: Board) -> str:
    version = line(git(board.root, "version"))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise PizarraError(f"{version} is too old; Pizarra needs {'.'.join(map(str, _OLDEST_GIT))}")
    return version


def _config(board: Board) -> str:
    for folder in load_config(board).repos:
        repository.find_root(expanded(folder))
    return str(board.config) if board.config.exists() else f"the defaults; there is no {board.config}"


def _models(board: Board) -> str:
    settings = Settings(board)
    check_credentials(board, settings)
    if settings.provider.embedded:
        check_extra()
    try:
        settings.provider.preload(settings.config)
    except CallError as error:
        raise PizarraError(str(error)) from None
    return f"{settings.config.backend}: {', '.join(dict.fromkeys(settings.models.roles.values()))}"


def _budgets(board: Board) -> str:
    settings = Settings(board)
    config = settings.config
    needs = {
        role: prices.worst_case(model.price, _LEAST_PROMPT_TOKENS, min(model.max_tokens, LEAST_MAX_TOKENS))
        for role in settings.models.roles
        if (model := model_access(config, role, ""))
    }
    role = max(needs, key=needs.__getitem__)
    budgets = {"task_budget_usd": config.task_budget_usd, "daily_budget_usd": config.daily_budget_usd}
    if low := [f"{name} = {cap:g}" for name, cap in budgets.items() if dollars(cap) < needs[role]]:
        raise PizarraError(
            f"no call of the {role} fits under {' or '.join(low)}: each needs at least ${needs[role]:.2f} of "
            "room. Raise the cap in config.toml, or choose a cheaper model"
        )
    amounts = f"${config.task_budget_usd:.2f} a task, ${config.daily_budget_usd:.2f} a day"
    return f"{amounts}; {settings.held_caps}" if settings.held_caps else amounts


def _sandbox(board: Board) -> str:
    mode = load_config(board).sandbox
    hint = ""
    if mode != "off" and not bubblewrap.works() and apparmor.blocks_bubblewrap():
        hint = f". AppArmor blocks bubblewrap, the fuller sandbox. {apparmor.REMEDY}"
    try:
        return isolation.describe(mode) + hint
    except PizarraError as error:
        raise PizarraError(f"{error}{hint}") from None


def _remote_roles_without_broker(board: Board) -> str:
    roles = load_config(board).remote_roles
    raise PizarraError(
        f"remote_roles is set and broker is not, so no other host can serve {', '.join(roles)}. "
        f"Set broker or remove remote_roles; otherwise tasks wait until `pizarra agent {roles[0]}` runs here"
    )


def _broker(board: Board) -> str:
    config = load_config(board)
    open_queue(board, config).check()

    from blackboard.broker import protection  # Late: it needs the celery extra.

    return f"answers {protection(config.broker)}"


def _mount(board: Board) -> str:
    trial = board.queues / f"doctor-{secrets.token_hex(4)}"
    atomic.create(trial, b"")
    trial.unlink()
    return "the board takes synced writes and hard links"


def _workers(board: Board) -> str:
    workers = heartbeat.live_workers(board, 3 * BEAT_S)
    for name, root in workers.items():
        if root != board.root:
            raise PizarraError(f"{name} has the board at {root}; every host must mount it at the same path")
    served = {name.partition("@")[0] for name in workers}
    # Before the supervisor starts, only the roles that it leaves to others can have a worker.
    due = AGENTS if is_supervised(board) else load_config(board).remote_roles
    if missing := [role for role in due if role not in served]:
        advice = f"run `pizarra agent {missing[0]}` on a host that mounts this board"
        raise PizarraError(f"no worker for {', '.join(missing)}; {advice}")
    return ", ".join(sorted(workers)) or "the supervisor starts them all"
