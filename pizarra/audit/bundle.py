"""A bundle is a small board in an archive: trails, the artifacts that they name, and a list of hashes."""

import io
import json
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from blackboard import artifacts, atomic
from blackboard.board import FORMAT, Board, open_board
from pizarra.tasks.record import TaskRecord
from schemas import codec
from schemas.errors import Damaged
from schemas.trail import Head

SUMS = "SHA256SUMS"


def export(tasks: list[TaskRecord], target: Path) -> str:
    """Writes a zip if `target` is named so, else a gzipped tar. Returns its SHA-256."""
    files = {"board.json": json.dumps({"format": FORMAT}).encode()}
    for task in tasks:
        trail = task.trail
        files[f"tasks/{task.id}/head.json"] = codec.dumps(Head(len(trail.entries), trail.hashes[-1]))
        for entry in trail.entries:
            files[f"tasks/{task.id}/trail/{trail.path(entry).name}"] = trail.path(entry).read_bytes()
            files |= {ref.path: artifacts.read(task.board, ref) for ref in artifacts.named_in(entry)}
    files[SUMS] = "".join(f"{sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()
    archive = _zip(files) if target.suffix.lower() == ".zip" else _tar(files)
    atomic.replace(target, archive)
    return sha256(archive).hexdigest()


@contextmanager
def opened(path: Path) -> Iterator[Board]:
    """The bundle as a temporary board. Raises Damaged if a listed file is missing or changed."""
    try:
        files = _read(path)
        listed = [row.split("  ", 1) for row in files[SUMS].decode().splitlines()]
        sums = {name: digest for digest, name in listed}
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise Damaged(f"{path}: this is not a whole bundle from `pizarra audit --export`") from None
    with tempfile.TemporaryDirectory() as folder:
        for name, digest in sums.items():
            inside = not name.startswith("/") and ".." not in Path(name).parts
            if not inside or name not in files or sha256(files[name]).hexdigest() != digest:
                raise Damaged(f"{path}: {name} is missing, or was changed")
            atomic.replace(Path(folder, name), files[name], sync=False)
        atomic.replace(Path(folder, SUMS), files[SUMS], sync=False)  # It tells a bundle from a board.
        yield open_board(folder)


def _zip(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _tar(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _read(path: Path) -> dict[str, bytes]:
    if path.exists() and not path.is_file():  # An archive is read from its end, which a device may not have.
        raise Damaged(f"{path}: this is a folder, a pipe or a device; give the bundle's own file")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            return {name: zipped.read(name) for name in zipped.namelist()}
    with tarfile.open(path) as archive:
        streams = ((member.name, archive.extractfile(member)) for member in archive if member.isfile())
        return {name.removeprefix("./"): stream.read() for name, stream in streams if stream}
