"""The tools that run code in the sandbox."""

import re

from agents.runtime import projects
from agents.runtime.step import AnyStep
from agents.runtime.tools.base import ToolOutput, ToolUse
from agents.runtime.tools.excerpts import some
from schemas.errors import Invalid
from text.clipping import clip
from text.images import Image
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.results import describe_counts
from workspace.runners.table import narrow
from workspace.sandbox.commands import run_on
from workspace.sandbox.environment import SetupFailed

_OUTPUT_CHARS = 12_000
_COMMAND_BYTES = 100_000
_NAMED_PATHS = 30
_HOW_TO_DISCARD = (
    "[These files are as they were before the command, and no stash outlasts it. "
    "If you meant the change, run it again with their paths in `discard`.]"
)
_INSTALLS = re.compile(r"\b(uv|poetry|pdm|pipenv|pip[\d.]*|npm|pnpm|yarn)\s+(-\S+\s+)*(add|install|i|sync)\b")
_HOW_TO_INSTALL = (
    "[A command cannot install packages. To add one, list it in the manifest (such as pyproject.toml, "
    "requirements.txt or package.json), and leave the lock file alone: both are seen to before the next run. "
    "If the manifest is not yours to change, say that it is needed.]"
)


class RunTests(ToolUse):
    """Run the tests in these files on your edits so far; an empty list runs all of each edited project.

    Images that they write into the folder $PIZARRA_SHOW come back with the output."""

    paths: list[str] | None = None

    def run(self, step: AnyStep, draft: Draft) -> str:
        targets = {_target(given, draft): paths.clean(given.partition("::")[0]) for given in self.paths or ()}
        files = list(targets.values())
        if not files:
            files = [file.path for file in step.store.changes(step.layout.base.tree(), draft.tree())]
        touched, runs = projects.steps_for(step, files), []
        rows = []
        for project in touched:
            folder = project.item.tests.folder
            own = [target for target, path in targets.items() if path not in project.elsewhere]
            command = projects.command_of(step, folder)
            if project.is_visiting or len(touched) > 1:
                rows.append(f"[In {folder or '.'}/{'' if command else ', which has no test command'}]")
            if command and (own or not targets):
                command = narrow(command, own, draft, folder)
                run = project.suite.run(draft.tree(), command)
                counts = describe_counts(run.results.ran, run.results.skips)
                rows.append(f"$ {command}\n{run.ending}{counts}")
                rows.append(clip(run.output, _OUTPUT_CHARS // len(touched)))
                rows += _about_images(run.images, run.left_out)
                runs.append(run)
        if not runs:
            raise Invalid("\n".join(rows) or "this repository has no test command")
        images = tuple(image for run in runs for image in run.images)
        return ToolOutput("\n".join(rows), images, unsuccessful=any(run.ending != "passed" for run in runs))


class RunCommand(ToolUse):
    """Run a command with `sh -c` in a git checkout of the work so far; get its exit code and output.

    Each call starts anew, so chain the steps that need each other. It has the tests' dependencies, network
    rights and time limit, and no input. Put scratch files in $TMPDIR.
    You are shown up to 10 images that it writes into the folder $PIZARRA_SHOW. To see a page, start its
    server and use Playwright or, if installed,
    `chromium --headless --no-sandbox --window-size=390,844 --screenshot="$PIZARRA_SHOW/a.png" URL`."""

    for_writers = (
        "\nOnly changes to files that you may write outlast it. Your earlier work is uncommitted there, and "
        "only `rm` can take it back outside the paths in `discard`."
    )

    command: str
    discard: list[str] | None = None

    @classmethod
    def is_available(cls, step: AnyStep) -> bool:
        return step.sandbox.isolates

    def run(self, step: AnyStep, draft: Draft) -> str:
        check_command(self.command)
        step, command = projects.follow_cd(step, self.command)
        discard = {paths.clean(path.rstrip("/")) for path in self.discard or ()}
        try:
            run = run_on(step.sandbox, draft, command, discard=discard)
        except SetupFailed as error:
            raise Invalid(str(error)) from None
        code = run.finished.code
        ending = run.finished.death or f"exit code {code}"
        if code is None:
            ending = f"timed out: it was stopped at the time limit of {step.item.tests.timeout_s:g} s"
        rows = [ending, clip(run.finished.output, _OUTPUT_CHARS).rstrip("\n")]
        if run.kept:
            rows.append(f"[Changes kept: {some(run.kept)}]")
        if run.altered:
            rows.append(f"[That changed or removed earlier work in: {some(run.altered)}]")
        if run.saved:
            rows.append(f"[Changes undone (they would lose earlier work): {some(run.saved)}]")
            rows.append(_HOW_TO_DISCARD)
        for why in dict.fromkeys(run.undone.values()):
            undone = [path for path in run.undone if run.undone[path] == why]
            rows.append(f"[Changes undone ({why}): {some(undone)}]")
        if draft.writable.named:
            if _INSTALLS.search(self.command):
                rows.append(_HOW_TO_INSTALL)
            draft.refused += list(run.undone)[:_NAMED_PATHS]
        rows += _about_images(run.finished.images, run.finished.left_out)
        return ToolOutput("\n".join(filter(None, rows)), run.finished.images, unsuccessful=code != 0)


def _about_images(images: tuple[Image, ...], left_out: tuple[str, ...]) -> list[str]:
    rows = [f"[Not shown: {line}]" for line in left_out]
    if images:
        rows.append(f"[Images, in order: {', '.join(image.name for image in images)}]")
    return rows


def check_command(command: str) -> None:
    if "\0" in command or len(command.encode()) > _COMMAND_BYTES:
        raise Invalid(f"a command holds no null character, and {_COMMAND_BYTES:,} bytes at most")


def _target(given: str, draft: Draft) -> str:
    path, separator, name = given.partition("::")
    path = paths.clean(path)
    tracked = path in draft.files or any(other.startswith(f"{path}/") for other in draft.files)
    if path.startswith(("-", "@")) or not tracked or not name.isprintable():
        raise Invalid(f"{given} is not a tracked file or folder")
    return path + separator + name
