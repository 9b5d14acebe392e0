"""Reads the images that a run left in `$PIZARRA_SHOW`. Nothing there is trusted."""

import os
import stat
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from schemas.errors import Invalid
from text import images
from text.images import Image

MAX_IMAGES = 10
MAX_TOTAL_MB = 10
_MAX_ENTRIES, _MAX_DEPTH, _MAX_NAMED = 500, 5, 20
# Without these a link would lead to the user's files, and a pipe would never answer.
_OPEN = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def collect(folder: Path, redact: Callable[[str], str]) -> tuple[tuple[Image, ...], tuple[str, ...]]:
    """The images in the order of their names, and a line with the cause for each thing left out."""
    found = _Collection(redact)
    try:
        found.enter(str(folder), None, "")
    except OSError as error:
        found.left_out.append(f"$PIZARRA_SHOW: it cannot be read: {error.strerror}")
    named = found.left_out[:_MAX_NAMED]
    if more := len(found.left_out) - len(named):
        named.append(f"and {more} more")
    if found.is_cut:
        named.append(f"the rest: only {_MAX_ENTRIES} files are looked at")
    return tuple(found.images), tuple(named)


class _Collection:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self.images: list[Image] = []
        self.left_out: list[str] = []
        self.is_cut = False
        self._redact = redact
        self._entries_left = _MAX_ENTRIES

    def enter(self, name: str, parent: int | None, prefix: str) -> None:
        if prefix.count("/") > _MAX_DEPTH:
            raise Invalid(f"it lies more than {_MAX_DEPTH} folders deep")
        folder = os.open(name, _OPEN | os.O_DIRECTORY, dir_fd=parent)
        try:
            with os.scandir(folder) as entries:
                names = sorted(entry.name for entry in islice(entries, self._entries_left))
                self.is_cut |= next(entries, None) is not None
            self._entries_left -= len(names)
            for inner in names:
                self._take(inner, folder, prefix + inner)
        finally:
            os.close(folder)

    def _take(self, name: str, folder: int, path: str) -> None:
        label = "".join(letter if letter.isprintable() else "?" for letter in self._redact(path))[-200:]
        try:
            mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                self.enter(name, folder, f"{path}/")
            elif stat.S_ISLNK(mode):
                raise Invalid("it is a symbolic link; copy the image there instead")
            elif not stat.S_ISREG(mode):
                raise Invalid("it is a pipe, a socket or a device")
            else:
                self.images.append(self._read(name, folder, label))
        except Invalid as error:
            self.left_out.append(f"{label}: {error}")
        except OSError as error:
            self.left_out.append(f"{label}: it cannot be read: {error.strerror}")

    def _read(self, name: str, folder: int, label: str) -> Image:
        if len(self.images) == MAX_IMAGES:
            raise Invalid(f"too many images: the limit is {MAX_IMAGES} for a run")
        with os.fdopen(os.open(name, _OPEN, dir_fd=folder), "rb") as file:
            images.check_size(os.fstat(file.fileno()).st_size)
            data = file.read(images.MAX_BYTES + 1)
        if not data:
            raise Invalid("the file is empty")
        media_type = images.media_type(data)
        if not media_type and b"<svg" in data[:2000]:
            raise Invalid("SVG cannot be shown; render it to a PNG")
        if not media_type:
            raise Invalid(f"it is not a {images.KINDS} image")
        if len(data) + sum(len(image.data) for image in self.images) > MAX_TOTAL_MB * 2**20:
            raise Invalid(f"together the images are too large: the limit is {MAX_TOTAL_MB} MB for a run")
        text = data.decode(errors="replace")
        if self._redact(text) != text:
            raise Invalid("it holds the value of a granted variable")
        return Image(label, media_type, data)
