"""A task's large files. They are written once, and messages point at them by hash."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from msgspec.structs import astuple

from blackboard import atomic
from blackboard.board import Board
from schemas import codec
from schemas.base import Message, Ref
from schemas.errors import Damaged, Invalid
from schemas.inbox import Attachment
from text.images import Image


def save(board: Board, task_id: str, name: str, content: bytes | Message) -> Ref:
    data = content if isinstance(content, bytes) else codec.dumps(content)
    # The hash in the name keeps two attempts from overwriting each other.
    stem, dot, suffix = name.partition(".")
    path = board.artifacts(task_id) / f"{stem}-{sha256(data).hexdigest()[:12]}{dot}{suffix}"
    with suppress(FileExistsError):
        atomic.create(path, data)
    return reference(board, path, data)


def save_image(board: Board, task_id: str, image: Image) -> Attachment:
    """Its own name may be any text, so the file does not take it."""
    name = f"image.{image.media_type.removeprefix('image/')}"
    return Attachment(image.name, image.media_type, save(board, task_id, name, image.data), is_output=True)


def reference(board: Board, path: Path, data: bytes) -> Ref:
    return Ref(path.relative_to(board.root).as_posix(), sha256(data).hexdigest(), len(data))


def named_in(value: object) -> Iterator[Ref]:
    """Every artifact that a message names, at any depth."""
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, Message):
        yield from named_in(astuple(value))
    elif isinstance(value, tuple):
        for part in value:
            yield from named_in(part)


def read(board: Board, ref: Ref) -> bytes:
    path = board.root / ref.path
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise Damaged(f"{path}: the artifact is missing") from None
    if sha256(data).hexdigest() != ref.sha256:
        raise Damaged(f"{path}: the artifact was changed; it does not match its hash in the trail")
    return data


def read_text(board: Board, ref: Ref) -> str:
    return read(board, ref).decode(errors="replace")


def load(board: Board, ref: Ref, kind: type[codec.M]) -> codec.M:
    return decode(board.root / ref.path, read(board, ref), kind)


def decode(path: Path, data: bytes, kind: type[codec.M]) -> codec.M:
    """A message that Pizarra itself wrote to `path`."""
    try:
        return codec.loads(kind, data)
    except Invalid as error:
        raise Damaged(f"{path}: {error}") from None
