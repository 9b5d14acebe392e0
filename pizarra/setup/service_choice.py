"""Tries the `services` and the `prepare` that a project suggests, and chooses those that `init` writes."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import tomlkit
from tomlkit.items import InlineTable

from pizarra.setup import declared_services
from pizarra.setup.compose import Container
from pizarra.setup.trial import Trial, Trials
from schemas.config import Service
from schemas.errors import PizarraError

_MAX_PREPARES = 4


def as_setting(services: Mapping[str, Service]) -> InlineTable:
    table = tomlkit.inline_table()
    for name, service in services.items():
        fields = tomlkit.inline_table()
        for field, value in msgspec.structs.asdict(service).items():
            if value is not None:
                fields[field] = value
        table[name] = fields
    return table


def with_services(trials: Trials, containers: list[Container]) -> tuple[Trials, list[str]]:
    """Trials that have the declared services, and what is wrong with those that this machine cannot start."""
    usable, faults = {}, []
    for name, service in declared_services.services(containers).items():
        if fault := _why_down(trials, name, service):
            trials.say(f"Left out   the service {name}: {fault}")
            faults.append(fault)
        else:
            usable[name] = service
    if faults and not _is_cut_off(trials):
        # The tests would find the user's own server in its place.
        raise PizarraError(f"{faults[0]} To do without, set services = {{}}. Nothing was written")
    return _under(trials, services=usable), faults


def name_others(trials: Trials, containers: list[Container]) -> None:
    """Only the user knows which program does an image's job."""
    others: dict[str, Container] = {}
    for container in containers:
        if container.image and not declared_services.built_in(container):
            others.setdefault(container.name, container)
    for name, container in others.items():
        port = next(iter(container.ports.values()), "PORT")
        if len(container.ports) > 1:
            port = "PORT"
        entry = f'{tomlkit.key(name).as_string()} = {{ start = "COMMAND", port = {port} }}'
        trials.say(
            f"Not run    {container.image}, from {container.source}. If needed, add to `services`: {entry}"
        )


def with_prepare(trials: Trials, best: Trial, containers: list[Container]) -> tuple[Trials, Trial]:
    """The first that runs, and under which the tests do no worse."""
    for prepare in declared_services.prepares(trials.project, containers)[:_MAX_PREPARES]:
        if not _is_cut_off(trials):
            trials.say(
                f"Not tried  {prepare}, since these runs might reach a database of yours. "
                "If it takes its address from DATABASE_URL, set it as `prepare`"
            )
            break
        trials.say(f"Trying     {prepare}, before the tests ({best.summary})")
        prepared = _under(trials, prepare=prepare)
        tried = prepared.run(best.test, best.setup, best.lend)
        if not tried.run.unready and tried.score >= best.score:
            return prepared, tried
        trials.say(f"{tried.run.output[-1500:]}\nLeft out   {prepare} ({tried.summary})")
    return trials, best


def without_if_better(trials: Trials, best: Trial) -> tuple[Trials, Trial]:
    """A project may deploy on PostgreSQL and test on SQLite, unless it is given a DATABASE_URL."""
    if best.run.ending in ("passed", "timeout") or not _is_cut_off(trials):
        return trials, best
    plain = _under(trials, services={}, prepare=None)
    tried = plain.run(best.test, best.setup, best.lend)
    if tried.score[1:3] <= best.score[1:3]:
        return trials, best
    trials.say(f"Left out   the services: more tests pass without them ({tried.summary})")
    return plain, tried


def _why_down(trials: Trials, name: str, service: Service) -> str:
    run = _under(trials, services={name: service}, prepare=None).run("true", None, ()).run
    if run.code == 0:
        return ""
    return run.output.strip()[-1500:]


def _is_cut_off(trials: Trials) -> bool:
    return trials.sandbox.isolates and not trials.sandbox.policy.network


def _under(trials: Trials, **settings: object) -> Trials:
    policy = msgspec.structs.replace(trials.sandbox.policy, **settings)
    return replace(trials, sandbox=replace(trials.sandbox, policy=policy))
