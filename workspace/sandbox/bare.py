"""Runs with no sandbox, and only a scrubbed environment."""

from pathlib import Path

from workspace.sandbox import dependencies, readable, run_env, watch
from workspace.sandbox.site import Launch, RunSite


def launch(command: str, shell: list[str], site: RunSite) -> Launch:
    env = furnish(site, site.home or site.folder / "home")
    if not site.installs:
        env |= watch.variables(site.folder, site.repo, env["PYTHONPATH"])
    return Launch(shell, env)


def furnish(site: RunSite, home: Path) -> dict[str, str]:
    """For any run that sees its folders at their real paths. Returns its variables."""
    for folder in (home, site.folder / "tmp"):
        folder.mkdir(exist_ok=True)
    for name, source in site.lent.items():
        dependencies.link(site.checkout, name, source, source)
    env = run_env.of_run(site, site.checkout, home, site.reports) | {"TMPDIR": str(site.folder / "tmp")}
    env |= run_env.of_caches(site, site.folder / "builds")
    # The board may lie inside a repository, which a test's own git commands must not find.
    env["GIT_CEILING_DIRECTORIES"] = str(site.folder)
    readable.link_beside(site)
    return env
