"""Reads the files that a task attaches, checks them against the limits, and copies them to its artifacts."""

import re
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from agents.model.sizes import Sizes
from blackboard import artifacts, atomic
from blackboard.board import Board
from blackboard.home import expanded
from pizarra.inbox.task_file import file_without_keys
from schemas.errors import Invalid
from schemas.inbox import Attachment, MediaType
from text import images
from text.decoding import typed_text

MAX_FILES = 10
# The Anthropic API takes 32 MB in a request, and base64 adds a third.
MAX_TOTAL_BYTES = 15 * 2**20
_WHAT_FITS = f"attach text, or a {images.KINDS} image"


@dataclass(frozen=True)
class CheckedFile:
    name: str
    media_type: MediaType
    data: bytes


def read_all(paths: Sequence[str], folders: Sequence[Path], sizes: Sizes) -> list[CheckedFile]:
    """A relative path is taken from the first of `folders` that has it. Raises Invalid, naming the cause."""
    if len(paths) > MAX_FILES:
        raise Invalid(f"attachments: {len(paths)} files are too many; the limit is {MAX_FILES}")
    files = []
    for given in dict.fromkeys(paths):
        try:
            files.append(_read(_find(given, folders), sizes))
        except OSError as error:
            raise Invalid(f"attachments: {given[:200]} cannot be read: {error.strerror}") from None
        except Invalid as error:
            raise Invalid(f"attachments: {given[:200]}: {error}") from None
    total = sum(len(file.data) for file in files)
    if total > MAX_TOTAL_BYTES:
        limit = f"{MAX_TOTAL_BYTES // 2**20} MB"
        raise Invalid(
            f"attachments: together they are too large: {total:,} bytes is over the limit of {limit}"
        )
    texts = [file for file in files if file.media_type == "text/plain"]
    size = sum(len(typed_text(file.data).encode()) for file in texts)
    if size > sizes.attached_text_bytes:
        raise Invalid(
            f"attachments: the text of {', '.join(file.name for file in texts)} is too large: "
            f"{size:,} bytes is over this model's limit of {sizes.attached_text_bytes:,}; "
            "attach only the part that matters"
        )
    return files


def save(board: Board, task_id: str, file: CheckedFile) -> Attachment:
    """The copy keeps the file's name, so the one that `submit` made is saved again onto itself."""
    path = board.artifacts(task_id) / f"attached-{sha256(file.data).hexdigest()[:12]}" / file.name
    with suppress(FileExistsError):
        atomic.create(path, file.data)
    return Attachment(file.name, file.media_type, artifacts.reference(board, path, file.data))


def _find(given: str, folders: Sequence[Path]) -> Path:
    for folder in folders:
        # A task's fields are composed when they are read; a file that came from macOS may not be.
        for name in (given, unicodedata.normalize("NFD", given)):
            if (path := folder / expanded(name)).exists():
                return path
    if expanded(given).is_absolute():
        raise Invalid("there is no such file")
    raise Invalid(f"there is no such file in {' or '.join(map(str, folders))}")


def _read(path: Path, sizes: Sizes) -> CheckedFile:
    found = path.stat()
    if stat.S_ISDIR(found.st_mode):
        raise Invalid("this is a folder; attach the files in it one by one")
    if not stat.S_ISREG(found.st_mode):
        raise Invalid("this is a pipe or a device; save its content to a file, and attach that")
    images.check_size(found.st_size)
    data = path.read_bytes()
    media_type = _media_type(data)
    if media_type != "text/plain" and not sizes.sees_images:
        raise Invalid(
            "the embedded model cannot see images; describe this one in words, or use another backend"
        )
    if media_type == "text/plain":
        data = file_without_keys(data)
    return CheckedFile(_plain_name(path.name), media_type, data)


def _media_type(data: bytes) -> MediaType:
    if not data:
        raise Invalid("the file is empty")
    if data.startswith(b"%PDF-"):
        raise Invalid(f"this is a PDF; {_WHAT_FITS}")
    if image_type := images.media_type(data):
        return image_type
    try:
        typed_text(data)
    except Invalid as error:
        raise Invalid(f"{error}; {_WHAT_FITS}") from None
    return "text/plain"


def _plain_name(name: str) -> str:
    """Fit for an artifact's path and for a prompt."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[^\w.-]+", "_", unaccented, flags=re.ASCII)[-80:].lstrip(".-") or "file"
