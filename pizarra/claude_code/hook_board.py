"""The board as the hook sees it. A few bytes tell the usual case; any other goes to the real readers."""

import os
import pwd
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from blackboard import history
from text.secrets import without_tokens

LOCK_WAIT_S = 0.5
_KNOWN_MARKER = b'{"format": 1}\n'


def locate(given: str | None) -> Path:
    return Path(given or os.environ.get("PIZARRA_BOARD") or "~/.pizarra").expanduser()


def wants_gate(root: Path) -> bool:
    # Without the zero bytes, UTF-16 reads as ASCII does.
    if not re.search(rb"(?m)^[^#\n]*hook_gate\W*true", _bytes(root / "config.toml").replace(b"\0", b"")):
        return False

    from blackboard.board import open_board
    from blackboard.config import load_config

    return load_config(open_board(root)).hook_gate


def memory(root: Path, cwd: Path) -> str:
    if not (root / "memory.md").exists():
        return ""

    from blackboard.memory import applying, read_whole

    folder = cwd.resolve()
    repo = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)
    return applying(read_whole(root / "memory.md"), repo)


def record(
    root: Path, cwd: Path, text: str, action: str, score: float | None, smells: tuple[str, ...]
) -> None:
    if _bytes(root / "board.json") != _KNOWN_MARKER:
        from blackboard.board import open_board

        open_board(root)
    db, user = root / history.FILE_NAME, person(cwd)
    # The history would wait seconds for a lock, with the prompt waiting behind it.
    with closing(sqlite3.connect(db if db.exists() else ":memory:", timeout=LOCK_WAIT_S)) as probe:
        try:
            probe.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.Error as error:
            raise OSError(f"{db}: {error}; this prompt is not recorded") from None
        history.record_evaluation(
            db, user=user, source="hook", text=without_tokens(text), action=action, score=score, smells=smells
        )


def person(folder: Path) -> str:
    """The same name as `repository.person` gives, without the import of `subprocess`."""
    user, email = str(os.getuid()), ""
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid()).pw_name
    with suppress(OSError, ValueError):
        email = re.sub("[<>\n]", "", _git_email(folder)).strip()
    return f"{user} <{email}>" if email else user


def _git_email(folder: Path) -> str:
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as output:
        try:
            quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
            command = ["git", "-C", str(folder), "config", "user.email"]
            child = os.posix_spawnp(
                "git", command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1), quiet]
            )
        finally:
            os.close(writer)
        email = output.read()
    os.waitpid(child, 0)
    return email.decode(errors="replace")


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
