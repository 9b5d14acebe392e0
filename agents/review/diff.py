"""Reads a unified diff as git, svn, hg and GNU diff write it, also inside a mail.

`unidiff` will not do: it refuses some of git's own diffs, and passes over lines beyond a hunk's count."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from agents.review import names
from schemas.errors import Invalid
from text.decoding import decode

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_NOTE = re.compile(r"(old mode|new mode|new file mode|deleted file mode|(rename|copy) (from|to)) (.+)")
_INDEX = re.compile(r"index ([0-9a-f]{7,64})\.\.[0-9a-f]{7,64}( \d+)?")
_BINARY = re.compile(r"Binary files (.+) and (.+) differ|Binary file (.+) has changed")
_MARKED_BINARY = ("GIT binary patch", "Cannot display: file marked as a binary type.")
_ENCODED_MAIL = re.compile(r"(?i)content-transfer-encoding: *(quoted-printable|base64)")
_USUAL_CONTEXT = 3


@dataclass(frozen=True)
class Hunk:
    """`rows` keep their sign and their bytes; `names.readable` makes text of them."""

    old_start: int
    new_start: int
    heading: str
    rows: list[str]


@dataclass
class FileDiff:
    path: str
    old_path: str = ""
    # The start of the id that git gives the file's old content.
    old_blob: str = ""
    created: bool = False
    deleted: bool = False
    binary: bool = False
    # `diff -r` names a file that only one side has, and shows nothing of it.
    only_named: bool = False
    notes: list[str] = field(default_factory=list)
    hunks: list[Hunk] = field(default_factory=list)


def read_diff(raw: bytes) -> list[FileDiff]:
    """No files for an empty diff. Raises Invalid for what is no diff, or is a damaged one."""
    text = _text(raw)
    files = _Reader(text.removesuffix("\n").split("\n")).read()
    if not files and text.strip():
        raise Invalid("this is not a unified diff; make one with `git diff` or `diff -u`")
    return files


def _text(raw: bytes) -> str:
    # Files in several encodings can share a diff, and `git apply` needs their bytes. So only a diff that is
    # Unicode as a whole, such as PowerShell's UTF-16, is converted.
    with suppress(Invalid):
        if (whole := decode(raw)).encoding != "cp1252":
            raw = whole.text.encode()
    text = raw.decode("utf-8-sig", "surrogateescape")
    if re.search(r"(?m)^\x1b\[[\d;]*m(diff |--- )", text):
        text = re.sub(r"\x1b\[[\d;]*[mK]", "", text)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    return text.rstrip("\x1a")


class _Reader:
    def __init__(self, rows: list[str]) -> None:
        self._rows = rows
        self._at = 0
        self._files: list[FileDiff] = []
        # The file whose header is being read, and the one that a hunk would belong to.
        self._opened: FileDiff | None = None
        self._current: FileDiff | None = None

    def read(self) -> list[FileDiff]:
        while self._at < len(self._rows):
            row = self._peek()
            self._at += 1
            self._take(row)
        if any(not file.path for file in self._files):
            raise Invalid("a file in this diff has no name")
        return self._files

    def _peek(self, ahead: int = 0) -> str:
        return "".join(self._rows[self._at + ahead : self._at + ahead + 1]).rstrip("\r")

    def _take(self, row: str) -> None:
        if row.startswith("diff --git "):
            # svn --git writes both headers.
            if not (self._opened and self._peek(-2).startswith("=====")):
                self._opened = self._begin(names.in_git_header(row[11:].rstrip()) or "")
        elif row.startswith("Index: ") and self._peek().startswith("====="):
            # svn opens a binary file twice, the second time for its properties.
            path = re.sub(r" \((added|deleted)\)$", "", row[7:])
            if not self._opened or self._opened.path != path:
                self._opened = self._begin(path)
        elif row.startswith("--- ") and self._peek().startswith("+++ "):
            self._sides(row[4:], self._peek()[4:])
        elif row.startswith("@@ -") and (self._current or _HUNK.match(row)):
            self._hunk(row)
        elif self._opened and (note := _NOTE.fullmatch(row.rstrip())):
            _note(self._opened, note[1], names.unquote(note[4]))
        elif self._opened and (index := _INDEX.fullmatch(row.rstrip())):
            self._opened.old_blob = index[1]
        elif self._opened and row.rstrip() in _MARKED_BINARY:
            self._opened.binary = True
        elif found := _BINARY.fullmatch(row[:10_000].rstrip()):
            old, new = names.unquote(found[1] or found[3]), names.unquote(found[2] or found[3])
            self._named(old, new).binary = True
        elif (only := re.fullmatch("Only in (.+?): (.+)", row)) and not self._rows[0].startswith("From "):
            self._begin(f"{only[1].rstrip('/')}/{only[2]}").only_named = True
        elif self._current and row.startswith("Property changes on: "):
            self._properties(self._current)
        elif row.startswith(("diff --cc ", "diff --combined ")):
            raise self._error("this is the combined diff of a merge; review a range such as MERGE^..MERGE")
        elif _ENCODED_MAIL.match(row):
            raise self._error("this mail is encoded; apply it with `git am`, and review the commits")

    def _begin(self, path: str) -> FileDiff:
        self._current = FileDiff(path)
        self._files.append(self._current)
        return self._current

    def _named(self, old: str, new: str) -> FileDiff:
        """The file whose header is open, unless these are another's names: its header needs no hunks."""
        file, self._opened = self._opened, None
        if not file or not (old.endswith(file.path) or new.endswith(file.path)):
            file = self._begin("")
        file.path = file.path or names.without_prefix(old, new)
        return file

    def _sides(self, before: str, after: str) -> None:
        self._at += 1
        (old, existed), (new, exists) = names.side(before), names.side(after)
        file = self._named(old, new)
        file.created |= not existed
        file.deleted |= not exists
        if not self._peek().strip() and not self._peek(1) and not file.notes and not file.created:
            raise self._error(f"the diff ends before the changes to {names.readable(file.path)}")

    def _hunk(self, header: str) -> None:
        found = _HUNK.match(header)
        if not found:
            raise self._error("a damaged hunk header")
        if not self._current:
            raise self._error("this hunk has no `---` and `+++` lines")
        # Where the header ends in CRLF, the whole file was converted.
        ending = "\r" if self._rows[self._at - 1].endswith("\r") else ""
        old, new, rows = int(found[2] or 1), int(found[4] or 1), []
        while old or new or self._peek().startswith("\\"):
            if self._at == len(self._rows):
                if old == new <= _USUAL_CONTEXT:  # Editors trim blank lines of context from the end.
                    break
                raise self._error("the diff is cut off in the middle of a hunk")
            row = self._rows[self._at].removesuffix(ending)
            if not row.strip("\r"):
                row = f" {row}"
            self._at += 1
            old, new = old - (row[0] in " -"), new - (row[0] in " +")
            if row[0] not in " +-\\" or min(old, new) < 0:
                raise self._error(f"the hunk `{found[0]}` does not have the lines that it announces")
            rows.append(row)
        # A line beyond the count would go unreviewed in silence. `-- ` opens a mail's signature.
        if re.match(r"\+|-(?!-( |-|$))", self._peek()):
            self._at += 1
            raise self._error(f"the hunk `{found[0]}` has more lines than it announces")
        self._opened = None
        self._current.hunks.append(Hunk(int(found[1]), int(found[3]), header[found.end() :].strip(), rows))

    def _properties(self, file: FileDiff) -> None:
        said = []
        while self._at < len(self._rows) and not self._peek().startswith("Index: "):
            row = self._peek()
            if row.strip("_") and not row.startswith(("#", "\\")):
                said.append(row)
            self._at += 1
        file.notes.append(f"svn properties: {' '.join(said)}")

    def _error(self, problem: str) -> Invalid:
        return Invalid(f"line {self._at}: {problem}")


def _note(file: FileDiff, kind: str, value: str) -> None:
    file.created |= kind == "new file mode"
    file.deleted |= kind == "deleted file mode"
    if kind.endswith(" to"):
        file.path = value
        return
    if kind.endswith(" from"):
        file.old_path = value
    file.notes.append(f"{kind} {value}")
