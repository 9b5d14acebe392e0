"""The variables that every run gets, given where it sees its folders."""

from functools import partial
from pathlib import Path

from workspace.sandbox import dependencies, toolchains
from workspace.sandbox.site import RunSite


def of_run(site: RunSite, checkout: Path, home: Path, reports: Path) -> dict[str, str]:
    serving = partial(dependencies.serving, site.project, site.lent)
    own = [f"{checkout}/{name}/bin" for name in serving(".venv", "venv")]
    own += [f"{checkout}/{name}/.bin" for name in serving("node_modules")]
    env = {"LANG": "C.UTF-8"} | toolchains.variables(downloads=site.installs)
    env |= {"PATH": ":".join(own + toolchains.search_path()), "HOME": str(home), "CI": "1", "NO_COLOR": "1"}
    if not site.installs:
        roots = dependencies.import_roots(site.checkout, site.lent, site.project)
        env |= {
            "PYTHONPATH": ":".join(str(checkout / root) for root in roots),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PIZARRA_JUNIT": f"{reports}/junit.xml",
            "PYTEST_ADDOPTS": f"--junitxml='{reports}/junit.xml' --continue-on-collection-errors",
            "UV_NO_SYNC": "1",
        }
    if not site.network:
        env["CARGO_NET_OFFLINE"] = "true"  # Otherwise it retries for a long time.
    return env


def of_caches(site: RunSite, seen_at: Path) -> dict[str, str]:
    return {"GOCACHE": str(seen_at / "go")} if site.builds else {}
