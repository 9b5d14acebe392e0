"""Deletes whatever a test or a command left, however deep it is and whatever its permissions."""

import logging
import os
import secrets
import stat
from pathlib import Path

log = logging.getLogger("pizarra")

# A folder below this depth is moved to the top first, so neither the stack nor open files run out.
_MAX_DEPTH = 24
# Folders are opened, not named: a path may be too long, and a running test may swap a folder for a link.
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove(path: Path) -> int:
    """Returns the bytes freed. It follows no link and raises nothing: what it cannot delete, it names."""
    removal = _Removal()
    removal.delete(str(path), None, 0)
    if removal.error and os.path.lexists(path):
        log.warning("%s could not be deleted whole: %s", path, removal.error)
    return removal.freed


class _Removal:
    def __init__(self) -> None:
        self.freed = 0
        self.error: OSError | None = None
        self._top = -1
        self._in_top: list[str] = []

    def delete(self, name: str, parent: int | None, depth: int) -> None:
        try:
            found = os.lstat(name, dir_fd=parent)
            if not stat.S_ISDIR(found.st_mode):
                os.unlink(name, dir_fd=parent)
                self.freed += found.st_size
                return
            if found.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(name, stat.S_IRWXU, dir_fd=parent)
            if depth > _MAX_DEPTH:
                moved = secrets.token_hex(8)
                os.rename(name, moved, src_dir_fd=parent, dst_dir_fd=self._top)
                self._in_top.append(moved)
            else:
                self._empty(os.open(name, _FOLDER, dir_fd=parent), depth)
                os.rmdir(name, dir_fd=parent)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.error = self.error or error

    def _empty(self, folder: int, depth: int) -> None:
        try:
            names = os.listdir(folder)
            if depth == 0:
                self._top, self._in_top = folder, names
            while names:
                self.delete(names.pop(), folder, depth + 1)
        finally:
            os.close(folder)
