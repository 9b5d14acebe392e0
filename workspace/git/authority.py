"""Which paths may be written in a draft."""

from collections.abc import Callable
from dataclasses import dataclass

from workspace.git import paths


@dataclass(frozen=True)
class Writable:
    """`named` are files, and folders, which end in a slash.

    A folder does not reach the files in `others`, nor what the globs in `bounds` leave out. Unless it is
    a folder of tests it reaches no test, and it never reaches the runner's configuration."""

    named: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    bounds: tuple[str, ...] = ()
    is_check: Callable[[str], bool] = paths.is_runner
    is_test: Callable[[str], bool] = paths.is_test

    def __contains__(self, path: str) -> bool:
        if path in self.named:
            return True
        folders = [name for name in self.named if name.endswith("/") and path.startswith(name)]
        if not folders or path in self.others or self.is_check(path):
            return False
        if self.is_test(path) and not any(map(self.is_test, folders)):
            return False
        if self.bounds:
            return bool(paths.matching(self.bounds, [path]))
        return True
