"""Finds the reports that a run left in the project unasked."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path


class LeftReports:
    """Made before the run. `globs` are pairs of a folder in the project and a pattern."""

    def __init__(self, project: Path, tracked: Collection[str], globs: Iterable[tuple[str, str]]) -> None:
        self._project, self._tracked, self._globs = project, tracked, list(globs)
        self._before = self._look()

    def written(self) -> list[Path]:
        """Never one that is in the tree, or that an earlier run wrote."""
        return sorted(path for path, stamp in self._look().items() if self._before.get(path) != stamp)

    def _look(self) -> dict[Path, tuple[int, int]]:
        found = {}
        for folder, pattern in self._globs:
            # The run may have left a loop of links, a locked folder or a name that is too long.
            with suppress(OSError):
                for path in (self._project / folder).glob(pattern):
                    if path.relative_to(self._project).as_posix() in self._tracked:
                        continue
                    with suppress(OSError, RuntimeError):
                        if path.resolve().is_relative_to(self._project.resolve()):
                            status = path.stat()
                            found[path] = (status.st_mtime_ns, status.st_size)
        return found
