"""Runs a command after its services have come up and `prepare` has run, all inside the one sandbox."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from blackboard.removal import remove
from schemas import places
from schemas.config import USUAL_PORTS, TestPolicy
from schemas.errors import PizarraError
from workspace.process import Finished
from workspace.sandbox import bubblewrap, environment, isolation
from workspace.sandbox.network.namespace import python
from workspace.sandbox.services import ports, postgres, programs, start
from workspace.sandbox.site import RunSite

_REDIS = ("--port", "0", "--unixsocket", "redis.sock", "--save", "", "--appendonly", "no")


def run(
    command: str,
    site: RunSite,
    policy: TestPolicy,
    kept: Path,
    check: Callable[[], None],
    *,
    despite_prepare: bool,
) -> Finished:
    """`kept` is a folder that no run sees, for what lasts between them."""
    folder, way = site.folder / "services", isolation.way(policy.sandbox)
    seen_at = bubblewrap.SERVICES if way == "bubblewrap" else folder
    with ExitStack() as cleanup:
        cleanup.callback(remove, folder)
        folder.mkdir()
        chosen = policy.ports
        if way != "bubblewrap" or site.network is True:
            chosen = _shared_ports(policy, site.board, cleanup, check)
        try:
            servers = [_server(name, policy, chosen[name], seen_at) for name in policy.services]
            for server in servers:
                if server["built_in"] and server["name"] == "postgres":
                    program, service = _program("postgres", policy), policy.services["postgres"]
                    postgres.copy_cluster(program, service, kept, folder / "postgres", check)
        except PizarraError as error:
            return Finished(1, f"Pizarra: {error}\n", 0, unready="services")
        closed = []
        if way == "none" or site.network is True:  # Nothing else stands between it and the user's servers.
            usual = [USUAL_PORTS[name] for name in policy.services if name in USUAL_PORTS]
            closed = sorted({*policy.ports.values(), *usual} - set(chosen.values()))
        built_in = [_program(server["name"], policy) for server in servers if server["built_in"]]
        plan = start.StartPlan(
            servers=servers,
            prepare=policy.prepare,
            despite_prepare=despite_prepare,
            command=command,
            more_path=[str(program.parent) for program in built_in],
            closed=closed,
            taken=list(filter(ports.is_taken, closed)),
        )
        (folder / "plan.json").write_text(json.dumps(plan))
        for script in (Path(start.__file__), postgres.NOT_AS_ROOT):
            shutil.copyfile(script, folder / script.name)
        site = replace(
            _without_ways_to(site, set(policy.ports.values())),
            services=folder,
            service_ports=tuple(chosen.values()),
            variables=_variables(policy, chosen, site.variables),
            vouched=_vouched(command, site, policy, built_in),
        )
        starter = "exec " + shlex.join([*python(), str(seen_at / "start.py")])
        done = isolation.run(starter, site, policy.sandbox, policy.timeout_s, check)
        return _with_stage(done, folder)


def _shared_ports(
    policy: TestPolicy, board: Path, cleanup: ExitStack, check: Callable[[], None]
) -> dict[str, int]:
    """Free ones. A `start` that does not mention $PORT may know no port but its own, so runs take turns."""
    chosen = dict(zip(policy.services, ports.free(len(policy.services)), strict=True))
    for name, port in sorted(policy.ports.items(), key=lambda pair: pair[1]):
        command = policy.services[name].start
        if command and not re.search(r"\$\{?\w*PORT\b", command):
            cleanup.enter_context(environment.slot(board / "work" / f"port-{port}", 1, check))
            if not ports.is_taken(port):
                chosen[name] = port
    return chosen


def _program(name: str, policy: TestPolicy) -> Path:
    if program := programs.find(name):
        return program
    raise PizarraError(f"{programs.missing(name, policy.services[name])}.")


def _server(name: str, policy: TestPolicy, port: int, seen_at: Path) -> start.ServerToStart:
    command = policy.services[name].start
    if command:
        words = ["/bin/sh", "-c", command]
    elif name == "postgres":
        words = postgres.words(_program(name, policy), port, seen_at)
    else:
        words = [str(_program(name, policy)), *_REDIS]
    return start.ServerToStart(name=name, built_in=not command, words=words, port=port)


def _variables(policy: TestPolicy, chosen: dict[str, int], granted: dict[str, str]) -> dict[str, str]:
    own = {}
    for name, port in chosen.items():
        own[f"{name.upper().replace('-', '_')}_PORT"] = str(port)
        if name == "postgres":
            own |= postgres.variables(policy.services[name], port)
        elif name == "redis":
            own["REDIS_URL"] = f"redis://localhost:{port}/0"
        if port != policy.ports[name]:
            granted = ports.redirected(granted, policy.ports[name], port)
    return own | granted


def _without_ways_to(site: RunSite, own: set[int]) -> RunSite:
    """A service's port leads to the service, and never out to the user's server of the same kind."""
    network = site.network
    if isinstance(network, tuple):
        granted = {entry: places.parse(entry) for entry in network}
        network = tuple(entry for entry, at in granted.items() if not (at.is_localhost and at.port in own))
    return replace(site, network=network, decoys=tuple(port for port in site.decoys if port not in own))


def _vouched(command: str, site: RunSite, policy: TestPolicy, built_in: list[Path]) -> str:
    """The sandbox shows the programs that this names, since it is no longer given the command itself."""
    command = site.with_vouched_paths(command)
    starts = [service.start or "" for service in policy.services.values()]
    return " ".join([command, policy.prepare or "", *starts, *map(str, built_in)])


def _with_stage(done: Finished, folder: Path) -> Finished:
    if done.code == 0 or os.path.lexists(folder / "prepare.done"):
        return done
    if os.path.lexists(folder / "services.done"):
        done, late = replace(done, unready="prepare"), "`prepare` did not end"
    else:
        done, late = replace(done, unready="services"), "the services did not come up"
    if done.code is None:
        return replace(done, output=f"{done.output}\nPizarra: {late} within test_timeout_s.\n")
    return done
