"""What is asked of whichever runner a command starts."""

import posixpath
import re

from workspace.git.draft import Draft
from workspace.runners import narrowing
from workspace.runners.project import Project


def narrow(command: str, targets: list[str], draft: Draft, folder: str = "") -> str:
    """`command` for these test files only, or whole if its runner cannot be narrowed.

    `targets` are from the repository's root, and the command runs in `folder`."""
    prefix = posixpath.join(folder, "")
    if not targets or not all(target.startswith(prefix) for target in targets):
        return command
    # Without its folder, a name could be taken for an option.
    own = [re.sub(r"^(?=[-@])", "./", target.removeprefix(prefix)) for target in targets]
    return narrowing.narrowed(command, own, Project(draft, folder).text("package.json")) or command
