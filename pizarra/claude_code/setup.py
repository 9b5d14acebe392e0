"""Works out what changes when Pizarra is set up in Claude Code or taken out, and makes those changes."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blackboard.board import Board
from blackboard.user_file import UserFile
from pizarra.claude_code import instructions, settings
from schemas.base import Lang
from schemas.errors import Invalid


class SetupFiles(NamedTuple):
    instructions: Path
    servers: Path
    settings: Path


class FileEdit(NamedTuple):
    file: UserFile
    text: str


def project_places(folder: Path) -> SetupFiles:
    return SetupFiles(folder / "CLAUDE.md", folder / ".mcp.json", folder / ".claude" / "settings.json")


def user_places() -> SetupFiles:
    folder, servers = Path.home() / ".claude", Path.home() / ".claude.json"
    if moved := os.environ.get("CLAUDE_CONFIG_DIR"):
        folder = Path(moved).expanduser()
        servers = folder / ".claude.json"
    return SetupFiles(folder / "CLAUDE.md", servers, folder / "settings.json")


def launch(command: str, board: Path) -> list[str]:
    # Claude Code's PATH may lack Pizarra; -P keeps a project's own `agents` or `schemas` from shadowing ours.
    return [sys.executable, "-P", "-m", "pizarra", command, "--board", str(board)]


def installing(places: SetupFiles, board: Board, lang: Lang | None, hook: bool) -> list[FileEdit]:
    def instruct(text: str) -> str:
        chosen = lang or instructions.installed_language(text) or _locale_language()
        return instructions.with_protocol(text, instructions.protocol(chosen, board.memory))

    edits: list[tuple[Path, Callable[[str], str]]] = [
        (places.instructions, instruct),
        (places.servers, lambda text: settings.with_server(text, launch("mcp", board.root))),
    ]
    if hook:
        edits.append((places.settings, lambda text: settings.with_hook(text, launch("hook", board.root))))
    return _changes(edits)


def uninstalling(places: SetupFiles) -> list[FileEdit]:
    usual = (places.instructions.with_name(name) for name in ("CLAUDE.md", "AGENTS.md"))
    # By target, because one is often a link to the other.
    files = {path.resolve(): path for path in (*usual, places.instructions)}
    return _changes(
        [
            *((path, instructions.without_protocol) for path in files.values()),
            (places.servers, lambda text: settings.with_server(text, None)),
            (places.settings, lambda text: settings.with_hook(text, None)),
        ]
    )


def apply(changes: list[FileEdit]) -> None:
    for file, text in changes:
        file.check(text)
    for file, text in changes:
        if text:
            file.write(text)
        elif file.path.is_symlink():
            file.write("{}\n" if file.path.suffix == ".json" else "")
        else:
            file.path.unlink()
            if file.path.parent.name == ".claude":
                with suppress(OSError):
                    file.path.parent.rmdir()


def _changes(edits: list[tuple[Path, Callable[[str], str]]]) -> list[FileEdit]:
    changes = []
    for path, edit in edits:
        file = UserFile(path)
        try:
            text = edit(file.text)
        except Invalid as error:
            raise Invalid(f"{path}: {error}. Nothing was changed") from None
        if text != file.text:
            changes.append(FileEdit(file, text))
    return changes


def _locale_language() -> Lang:
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")
    return "es" if locale.startswith("es") else "en"
