"""What Python's and Node's installs have in common."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from workspace.git.store import Blob, Store
from workspace.sandbox.lock_tools import TOOLS, LockTool

# An address in a setup command counts as the user's registry, so a model's words get in only if plain.
_PLAIN = re.compile(r"[^:\s\x00-\x1f]*( [^:\s\x00-\x1f]+)*")


@dataclass(frozen=True)
class Install:
    """`command` runs in `folder`, and its result takes the place of the borrowed `replaces`.

    `seed` fills the new checkout first, and returns the folders to lend it meanwhile."""

    folder: str
    command: str
    replaces: tuple[str, ...]
    seed: Callable[[Path], dict[str, Path]]

    def command_from(self, project: str) -> str:
        there = posixpath.relpath(f"/{self.folder}", f"/{project}")
        return f"(cd {shlex.quote(f'./{there}')} && {self.command})"


@dataclass(frozen=True)
class Edit:
    """The user's own files, a change's, the paths that it wrote, and the folders that it would borrow."""

    store: Store
    before: Mapping[str, Blob]
    after: Mapping[str, Blob]
    written: list[str]
    borrowed: Mapping[str, Path]
    project: str

    def old(self, folder: str, name: str) -> str:
        return self._text(self.before.get(posixpath.join(folder, name)))

    def new(self, folder: str, name: str) -> str:
        return self._text(self.after.get(posixpath.join(folder, name)))

    def tool(self, folder: str, manifest: str) -> LockTool | None:
        for tool in TOOLS:
            if tool.manifest == manifest and posixpath.join(folder, tool.lock) in self.after:
                return tool
        return None

    def _text(self, blob: Blob | None) -> str:
        if blob is None:
            return ""
        return self.store.read(blob).decode("utf-8-sig", errors="replace")


def is_plain(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word))
