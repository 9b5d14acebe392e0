"""The variables that every run gets, given where it sees its folders."""

import os
import pwd
import shutil
from functools import partial
from pathlib import Path

from schemas import places
from workspace.sandbox import dependencies, pins, toolchains
from workspace.sandbox.site import RunSite

# A folder beside `reports`, both where it is and where a run sees it. It is for reading.
SETTINGS = "settings"
_IDENTITY = "[user]\n\tname = Pizarra\n\temail = pizarra@localhost\n"


def of_run(site: RunSite, checkout: Path, home: Path, reports: Path) -> dict[str, str]:
    serving = partial(dependencies.serving, site.project, site.lent)
    own = [f"{checkout}/{name}/bin" for name in serving(".venv", "venv")]
    own += [f"{checkout}/{name}/.bin" for name in serving("node_modules")]
    env = {"LANG": "C.UTF-8"} | pins.variables(site) | toolchains.variables(downloads=site.installs)
    env |= {"PATH": ":".join(own + toolchains.search_path()), "HOME": str(home), "CI": "1"}
    env |= dict.fromkeys(("USER", "LOGNAME"), _user())
    env["JAVA_TOOL_OPTIONS"] = f'-Duser.home="{home}"'  # Java takes its home from /etc/passwd.
    env |= _settings(site, checkout, reports.with_name(SETTINGS), mise="MISE_DATA_DIR" in env)
    env["PIZARRA_SHOW"] = str(reports.with_name(site.show.name))
    if site.home and os.access(site.home / toolchains.BROWSERS, os.F_OK):
        env.pop("PLAYWRIGHT_BROWSERS_PATH", None)  # `setup` has fetched those that the project wants.
    if site.installs:
        # It would fail tests of coloured output, so their log has its colours taken out instead.
        env["NO_COLOR"] = "1"
    else:
        roots = dependencies.import_roots(site.checkout, site.lent, site.project)
        python_path = [checkout / root for root in roots]
        python_path.append(reports.with_name(SETTINGS) / _offer_pytest_plugin(site))
        env |= {
            "PYTHONPATH": ":".join(map(str, python_path)),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PIZARRA_JUNIT": f"{reports}/junit.xml",
            "PYTEST_ADDOPTS": f"--junitxml='{reports}/junit.xml' --continue-on-collection-errors",
            "UV_NO_SYNC": "1",
        }
    if not (site.network or site.installs):
        env["npm_config_fetch_retries"] = "0"  # Otherwise `npm install` takes over a minute to fail.
    if not _may_fetch_crates(site):
        env["CARGO_NET_OFFLINE"] = "true"  # Otherwise it retries for a long time.
    return env


def _offer_pytest_plugin(site: RunSite) -> str:
    """As an entry point: `-p` would stop pytest under a command that sets its own `PYTHONPATH`."""
    folder = site.folder / SETTINGS / "pytest"
    record = folder / "pizarra_subtests-1.dist-info"
    record.mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: pizarra-subtests\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[pytest11]\npizarra_subtests = pizarra_subtests\n")
    shutil.copyfile(Path(__file__).with_name("pytest_plugin.py"), folder / "pizarra_subtests.py")
    return folder.name


def _may_fetch_crates(site: RunSite) -> bool:
    """Granting a test its database must not send cargo online, where it would be refused."""
    if isinstance(site.network, bool):
        return site.network
    return site.installs or not all(places.parse(entry).is_localhost for entry in site.network)


def of_caches(site: RunSite, seen_at: Path) -> dict[str, str]:
    return {"GOCACHE": str(seen_at / "go")} if site.builds else {}


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # As in a container that was given a bare number.
        return "pizarra"


def _settings(site: RunSite, checkout: Path, seen_at: Path, *, mise: bool) -> dict[str, str]:
    """Writes the files that stand for the user's own, and returns the variables that name them."""
    folder = site.folder / SETTINGS
    folder.mkdir(exist_ok=True)
    # The system's file is the weakest. GIT_AUTHOR_NAME would beat a test's own `git config`.
    (folder / "gitconfig").write_text(_IDENTITY)
    env = {"GIT_CONFIG_SYSTEM": str(seen_at / "gitconfig")}
    if mise:
        (folder / "mise.toml").write_text(pins.mise_config(site.repo / site.project))
        env["MISE_GLOBAL_CONFIG_FILE"] = str(seen_at / "mise.toml")
        env["MISE_TRUSTED_CONFIG_PATHS"] = "/"  # Whatever it finds has no more rights than the run.
        env["MISE_CEILING_PATHS"] = str(checkout.parent)  # It stops at a file that it sees and may not read.
        env["MISE_OFFLINE"] = "1"
    return env
