"""Finds what failing tests lack in Pizarra's runs and have in the user's own: the fault is not theirs."""

import os
import re
import shlex
import stat
from contextlib import suppress
from pathlib import Path

import tomlkit

from agents.runtime.tools.excerpts import some
from pizarra.setup.probes import Probes
from schemas.config import USUAL_PORTS
from workspace.git.command import line
from workspace.sandbox import lfs, readable
from workspace.sandbox.network.notes import NO_CONNECTION
from workspace.sandbox.variables import granted_variables

_PLACE = re.compile(
    r"(?:localhost|127\.0\.0\.1|::1)[\]\"')]*(?: \([\d.:]+\))?(?::|,? port[ =]|, )(\d{2,5})\b",
)
_DENIED_SOCKET = re.compile(r"(?is)\bconnect.{0,300}?(permission denied|not permitted|EACCES|EPERM)")
# Maven, Gradle, cargo, Go, uv, pip and npm.
_NO_DOWNLOAD = re.compile(
    r"Could not transfer (artifact|metadata)|in offline mode|Could not (GET|HEAD) '"
    r"|[Ff]ailed to (download|fetch)|(?m:^go: downloading )|No matching distribution|npm (error|ERR!) network"
)
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d_]{2,}\b")
# Runs have their own, or a made-up value would break the tools and not the tests.
_OF_THE_SYSTEM = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD|LANG(UAGE)?|TERM|TE?MP(DIR)?|COLUMNS|LINES|IFS|ENV"
    r"|(LC|LD|XDG|GIT|UV|PIP|NPM|CARGO|JAVA|PIZARRA)_.*|(PYTHON|PYTEST|RUST).*|NODE_(OPTIONS|PATH)|VIRTUAL_ENV"
    r"|GO(ROOT|PATH|FLAGS|CACHE|PROXY|OS|ARCH)|.*_PROXY|.*COLOR.*"
)
_NO_FILE = re.compile(
    r"(?i)no such file|ENOENT|not ?found|not exist|can(no|')t (open|find|read)|denied|EACCES|missing"
    r"|unable to|exists\b|is_?(file|dir)\b|socket"
)
_PATH = re.compile(r"[\w.@+/-]*[./][\w.@+/-]*\w")
_MAX_TRIED = 200
_OWN_SERVER = (
    "Give each run its own, as in services = { postgres = {} }; "
    "any but postgres and redis needs `start` and `port`"
)
_OF_A_DATABASE = re.compile(r"DATABASE_URL|REDIS_URL|PG(HOST|PORT|USER|PASSWORD|DATABASE)")


def outside_causes(probes: Probes) -> list[str]:
    """Each names what the tests lack, and the setting or the command that mends it."""
    found = [_pointers(probes), _network(probes), *_files(probes), _variables(probes)]
    return list(dict.fromkeys(filter(None, found)))


def _pointers(probes: Probes) -> str:
    content = lfs.content(probes.sandbox.store, probes.tree, probes.tree)
    if not content.pointers:
        return ""
    from_project = [os.path.relpath(path, probes.sandbox.policy.folder or ".") for path in content.pointers]
    # A test that fails in the same way without the file does not read it.
    if len(from_project) <= _MAX_TRIED and not probes.lost_lines(f"rm -f -- {shlex.join(from_project)}"):
        return ""
    if content.absent:
        return f"the Git LFS content of {some(content.absent)}, which is not here. Run `git lfs pull`"
    limit = f"{lfs.MAX_BYTES // 10**9} GB"
    return f"the Git LFS content of {some(content.too_large)}, which is beyond the {limit} that runs are lent"


def _network(probes: Probes) -> str:
    output, sandbox = probes.trial.run.output, probes.sandbox
    if not probes.trial.run.results.ran and _NO_DOWNLOAD.search(output):
        if setup := probes.trial.setup:
            return (
                f"packages that the setup `{setup}` did not download. Check that it works in your checkout "
                "and that its registry answers; `registries` allows a registry that the sandbox refuses"
            )
        return "packages that their build downloads, which a test run may not do. Give a --setup that does"
    said = bool(NO_CONNECTION.search(output)) or "Pizarra's sandbox: refused" in output
    tried = probes.connections()
    places = []
    if tried is None:
        lacks_one = said or (sandbox.isolates and bool(_DENIED_SOCKET.search(output)))
    else:
        places = list(tried.refused)
        # A test may hide the error. One that got through to a server of its own is not cut off.
        in_vain = probes.runs_only_failures and not tried.made
        lacks_one = bool(places) or (tried.failed > 0 and (said or in_vain))
    if unreachable := re.findall(r"Pizarra's sandbox: (\S+) is allowed, but could not be reached", output):
        return f"a server at {some(unreachable)}, which `network` allows but which does not answer. Start it"
    if not lacks_one:
        return ""
    granted = sandbox.policy.network
    if granted is True or not sandbox.isolates:
        return f"a server that does not answer. {_OWN_SERVER}"
    places = places or [f"localhost:{port}" for port in dict.fromkeys(_PLACE.findall(output))]
    if not places:
        return f"a server that runs do not have. {_OWN_SERVER}"
    built_in = [name for name, port in USUAL_PORTS.items() if f"localhost:{port}" in places]
    if built_in:
        entries = ", ".join(f"{name} = {{}}" for name in built_in)
        return f"a server at {some(places)}. Give each run its own: add {entries} to `services`"
    setting = _setting("network", [*(granted or ()), *places])
    return (
        f"a server at {some(places)}, which the sandbox hides. {_OWN_SERVER}. If it holds nothing that a "
        f"test could harm, runs may share yours: set {setting}"
    )


def _variables(probes: Probes) -> str:
    sandbox = probes.sandbox
    granted = granted_variables(sandbox.policy, sandbox.store.repo)
    in_dotenv = _names_in_dotenv(probes)
    users = {*os.environ, *sandbox.policy.env, *in_dotenv}
    said = set(_VARIABLE.findall(probes.trial.run.output))

    def may_lack(name: str) -> bool:
        return bool(_VARIABLE.fullmatch(name)) and name not in granted and not _OF_THE_SYSTEM.fullmatch(name)

    def matter(names: list[str]) -> bool:
        """The user's values may be secret, or lead to real data, so the tests get made-up ones."""
        value = "1" if sandbox.isolates else ""
        lost = probes.lost_lines("; ".join(f'export {name}="${{{name}-{value}}}"' for name in names))
        if users.intersection(names):
            return bool(lost)
        # Nobody sets these, so they count only if the complaint about them is gone.
        return any(name in row for name in names for row in lost)

    def those_that_matter(names: list[str]) -> list[str]:
        if not names or not matter(names):
            return []
        if len(names) == 1:
            return names
        half = len(names) // 2
        return those_that_matter(names[:half]) + those_that_matter(names[half:])

    theirs = sorted(filter(may_lack, users))
    theirs = sorted(said.intersection(theirs) | _in_the_sources(probes, theirs))
    nobodys = [name for name in sorted(said - users) if may_lack(name)]
    nobodys = sorted({name for name in nobodys if "_" in name} | _in_the_sources(probes, nobodys))
    names = those_that_matter(theirs[:_MAX_TRIED]) or those_that_matter(nobodys[:_MAX_TRIED])
    if not names:
        return ""
    if any(map(_OF_A_DATABASE.fullmatch, names)):
        return f"the variable {some(names)}, which names a database. {_OWN_SERVER}"
    advice = _setting("env", [*sandbox.policy.env, *names])
    if unset := [name for name in names if name not in os.environ]:
        advice += f" and export {some(unset)}"
        if in_dotenv.issuperset(unset):
            advice += ', or set env_file = ".env"'
    return f"the variable {some(names)}, which runs do not get. Set {advice}"


def _names_in_dotenv(probes: Probes) -> set[str]:
    with suppress(OSError):
        text = (probes.sandbox.store.repo / probes.sandbox.policy.folder / ".env").read_text(errors="replace")
        return set(re.findall(r"(?m)^(?:export )?(\w+) *=", text))
    return set()


def _in_the_sources(probes: Probes, names: list[str]) -> set[str]:
    if not names:
        return set()
    words = [word for name in names[:_MAX_TRIED] for word in ("-e", name)]
    return set(line(probes.sandbox.store.run("grep", "-IhowF", *words, probes.tree, ok=1)).split())


def _files(probes: Probes) -> list[str]:
    """Those that the output misses, that the user has, and that a run cannot open."""
    sandbox, on_this_machine = probes.sandbox, {}
    repo = sandbox.store.repo
    for row in filter(_NO_FILE.search, probes.trial.run.output.splitlines()):
        for written in _PATH.findall(row[:1000]):
            if re.fullmatch(r"/+[^/]*", written):
                continue  # As in `Not Found: /home`, where it is a page's address.
            path = _as_the_user_has_it(written, repo, sandbox.policy.folder)
            if os.path.exists(path):  # noqa: PTH110 - Path's may raise.
                on_this_machine[written] = path
    if not on_this_machine:
        return []
    found = []
    for written in probes.unreadable(list(on_this_machine)[:_MAX_TRIED]):
        path = on_this_machine[written]
        if stat.S_ISSOCK(path.stat().st_mode):
            if sandbox.isolates:
                found.append(
                    f"the socket {path}, which the sandbox hides. Have them connect by TCP. {_OWN_SERVER}"
                )
        elif not path.is_relative_to(repo):
            folder = path if path.is_dir() else path.parent
            if why := readable.objection(folder, repo, sandbox.board.root):
                found.append(f"{path}. Move it to a folder for `readable`: its own {why}")
            else:
                setting = _setting("readable", [*sandbox.policy.readable, str(folder)])
                found.append(f"{path}, which is outside the repository. Set {setting}")
        elif (
            name := str(path.relative_to(repo))
        ) not in probes.trials.project.draft.files and path.is_file():
            setting = _setting("lend", [*probes.trial.lend, name])
            found.append(
                f"{name}, which is not in the commit. Commit it or, if git ignores it, set {setting}; "
                "secrets go in `env` or `env_file`"
            )
    return found


def _as_the_user_has_it(written: str, repo: Path, project: str) -> Path:
    """A run has its checkout and its home in other places."""
    if inside := re.match(r"(?:.*/checkouts/[^/]+)?/checkout/(.*)", written):
        path = repo / inside[1]
    elif inside := re.match(r"(?:.*/checkouts/[^/]+|/sandbox)/home/(.*)", written):
        path = Path.home() / inside[1]
    else:
        path = repo / project / written
    if written.startswith("/") and not os.path.exists(path):  # noqa: PTH110
        path = repo.parent / written.lstrip("/")  # Beside `/checkout` lies the root.
    return Path(os.path.normpath(path))


def _setting(name: str, values: list[str]) -> str:
    return tomlkit.dumps({name: list(dict.fromkeys(values))}).strip()
