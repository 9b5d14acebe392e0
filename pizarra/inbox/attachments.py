"""Reads the files that a task attaches, checks them against the limits, and copies them to its artifacts."""

import re
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from agents.model.sizes import Sizes
from blackboard import artifacts, atomic
from blackboard.board import Board
from blackboard.home import expanded
from pizarra.inbox.task_file import file_without_keys
from schemas.errors import Invalid
from schemas.inbox import Attachment, MediaType
from text.decoding import typed_text

MAX_FILES = 10
# The Anthropic API takes 5 MB of base64 in an image, 8000 pixels on a side, and 32 MB in a request.
MAX_FILE_BYTES = 5 * 2**20 * 3 // 4
MAX_TOTAL_BYTES = 15 * 2**20
MAX_SIDE = 8000
_IMAGE_TYPES: dict[str, MediaType] = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",  # Pillow's name for a camera's JPEG with a second picture in it.
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
_WHAT_FITS = "attach text, or a PNG, JPEG, GIF or WebP image"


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
    if found.st_size > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES / 2**20} MB"
        raise Invalid(f"the file is too large: {found.st_size:,} bytes is over the limit of {limit}")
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
    if image_type := _image_type(data):
        return image_type
    try:
        typed_text(data)
    except Invalid as error:
        raise Invalid(f"{error}; {_WHAT_FITS}") from None
    return "text/plain"


def _image_type(data: bytes) -> MediaType | None:
    from PIL import Image, UnidentifiedImageError  # Late: most tasks attach nothing.

    Image.MAX_IMAGE_PIXELS = None  # Our own limit is lower, and is checked before anything is decoded.
    try:
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            if max(image.size) > MAX_SIDE:
                size = f"{image.width}x{image.height} pixels"
                raise Invalid(f"the image is too large: {size} is over the limit of {MAX_SIDE} on a side")
            image.load()
            return _IMAGE_TYPES[str(image.format)]
    except UnidentifiedImageError:
        return None
    except (OSError, SyntaxError, ValueError) as error:
        raise Invalid(f"the image is damaged: {error}") from None


def _plain_name(name: str) -> str:
    """Fit for an artifact's path and for a prompt."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[^\w.-]+", "_", unaccented, flags=re.ASCII)[-80:].lstrip(".-") or "file"
