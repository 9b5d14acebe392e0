"""`register.txt`: the hash of every trail entry and curation file, in the format of `sha256sum`.

It is kept away from the files, so it outlasts a folder that is deleted or set back. A line is added once its
file is safely on disk, so a kill or a power cut can lose a line but never leave a false one.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from blackboard.board import Board

# Not anchored at the start: a line that a power cut tore must not spoil the next.
_LINE = re.compile(r"([0-9a-f]{64})  ((?:tasks|curations)/[\w-]+)/((?:trail/)?\w[\w.-]*\.json)\n")


class Registered(NamedTuple):
    path: Path
    sha256: str


def add(board: Board, path: Path, digest: str) -> None:
    with board.register.open("ab") as file:
        file.write(f"{digest}  {path.relative_to(board.root).as_posix()}\n".encode())


def by_folder(board: Board) -> dict[Path, list[Registered]]:
    """The files of each task's folder and each curation's, oldest first."""
    found = defaultdict(list)
    if board.register.exists():
        for digest, folder, name in _LINE.findall(board.register.read_bytes().decode(errors="replace")):
            found[board.root / folder].append(Registered(board.root / folder / name, digest))
    return dict(found)
