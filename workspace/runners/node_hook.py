"""Asks JavaScript's runners for names through `NODE_OPTIONS`, which passes through whatever starts them."""

import json
import shutil
from pathlib import Path

from workspace.runners import node
from workspace.runners.project import Project
from workspace.runners.runner import Case, Report, Runner, relative
from workspace.sandbox.run_env import SETTINGS
from workspace.sandbox.site import RunSite

_HOOK = Path(__file__).with_suffix(".cjs")
_LOAD = f'--require \\"${{PIZARRA_JUNIT%/*/*}}/{SETTINGS}/{_HOOK.name}\\"'
# From its cache, turbo replays a log and runs no test.
_EXPORT = f'export NODE_OPTIONS="{_LOAD}${{NODE_OPTIONS:+ $NODE_OPTIONS}}" TURBO_FORCE=true; '


def preamble(project: Project) -> str:
    """The shell's words that load the hook, if the project has JavaScript packages."""
    if any(path.rpartition("/")[2] == "package.json" for path in project.files):
        return _EXPORT
    return ""


def offer(site: RunSite) -> None:
    folder = site.folder / SETTINGS
    folder.mkdir(exist_ok=True)
    shutil.copyfile(_HOOK, folder / _HOOK.name)


class NodeHook(Runner):
    """Reads what the hook heard from mocha and from node's own runner."""

    report_name = "*.cases"

    def read_report(self, path: Path, project: Path) -> Report:
        report = Report()
        for row in path.read_text(errors="replace").removesuffix("\n").split("\n"):
            heard = json.loads(row)
            file = relative(heard["file"].removeprefix("file://"), project)
            titles = [title.strip() for title in heard["titles"]]
            if len(titles) == 1 and heard["file"].endswith("/" + titles[0].removeprefix("/")):
                report.cases += node.cases_of(heard["file"], heard["state"], project)
            else:
                report.cases.append(Case("::".join(filter(None, [file, *titles])), heard["state"], file))
        return report
