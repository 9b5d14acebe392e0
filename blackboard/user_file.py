"""A text file that belongs to the user: a change is shown first, keeps the file's form and loses no edit."""

import difflib
import os
import re
import sys
import tempfile
from pathlib import Path

from blackboard import atomic
from schemas.errors import Invalid, PizarraError
from text.decoding import decode, typed_text
from text.escape import terminal
from text.reading import read_file, read_line, standard_input
from text.secrets import redact

_ANSWERS = {"y": True, "yes": True, "s": True, "si": True, "sí": True, "n": False, "no": False}


class UserFile:
    """The file as it is now. `text` has Unix line ends, unless the file mixes several kinds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._raw = self._read()
        try:
            self._mark, self._encoding, text = decode(self._raw or b"")
        except Invalid as error:
            raise Invalid(f"{path}: {error}") from None
        ends = set(re.findall(r"\r+\n|\r|\n", text))
        self._end = ends.pop() if len(ends) == 1 else "\n"
        self.text = text.replace(self._end, "\n")

    def diff(self, new: str) -> str:
        lines = difflib.unified_diff(
            self.text.splitlines(), new.splitlines(), str(self.path), str(self.path), n=2, lineterm=""
        )
        # What is there already may hold a secret.
        return terminal("\n".join(line if line.startswith(("+", "---")) else redact(line) for line in lines))

    def check(self, new: str) -> bytes:
        """The bytes to write. Raises if they cannot be written without a loss."""
        if self._read() != self._raw:
            raise PizarraError(f"{self.path} was changed in the meantime, and is left as it is; try again")
        try:
            return self._mark + new.replace("\n", self._end).encode(self._encoding)
        except UnicodeError:
            raise Invalid(
                f"{self.path}: {self._encoding} cannot hold the new text; save it as UTF-8"
            ) from None

    def write(self, new: str) -> None:
        # Resolved, so that a link into a dotfiles repository stays a link.
        target, data = self.path.resolve(), self.check(new)
        if self._raw is None:
            atomic.create(target, data)
            return
        # Staged with mode 0600: settings may hold keys, and must not be readable even for a moment.
        descriptor, staged = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fchmod(descriptor, target.stat().st_mode & 0o7777)
                os.fsync(descriptor)
            self.check(new)
            Path(staged).replace(target)
        finally:
            Path(staged).unlink(missing_ok=True)
        atomic.sync_folder(target.parent)

    def _read(self) -> bytes | None:
        try:
            return read_file(self.path, str(self.path))
        except FileNotFoundError:
            return None


def consent(question: str) -> bool | None:
    """None at the end of input."""
    while True:
        print(f"{question} [y/n] ", end="", flush=True)
        typed = read_line(standard_input(), "the answer", megabytes=1)
        try:
            line = typed_text(typed)
        except Invalid:
            line = "\ufffd"
        if not line or not sys.stdin.isatty():
            print(terminal(line.strip()[:20]))
        if not line:
            return None
        if (answer := line.strip().lower()) in _ANSWERS:
            return _ANSWERS[answer]
