"""The user's `memory.md`: a general part, and a part under `## Repository: PATH` for each repository."""

import re
from pathlib import Path

from blackboard.board import Board
from blackboard.text import typed_text
from schemas.errors import Invalid

HEADING = "## Repository: "


def read_memory(board: Board, repo: Path | None) -> str:
    """What applies to `repo`."""
    try:
        text = typed_text(board.memory.read_bytes())
    except FileNotFoundError:
        return ""
    except Invalid as error:
        raise Invalid(f"{board.memory}: {error}") from None
    sections = re.split(r"(?m)^(?=##? )", text)
    return "".join(section for section in sections if section_repo(section) in (None, repo)).strip()


def section_repo(section: str) -> Path | None:
    title = section.partition("\n")[0]
    return (
        Path(title.removeprefix(HEADING).strip()).expanduser().resolve()
        if title.startswith(HEADING)
        else None
    )
