"""With no sandbox, an editable install can lead a test to the user's checkout instead of the change."""

import os
from collections.abc import Collection
from pathlib import Path

_NOTES = "imports"


def variables(folder: Path, repo: Path, python_path: str) -> dict[str, str]:
    return {
        "PYTHONPATH": f"{Path(__file__).parent}:{python_path}",
        "PIZARRA_USER_CHECKOUT": str(repo.resolve()),
        "PIZARRA_IMPORTS": str(folder / _NOTES),
    }


def strayed(folder: Path, tracked: Collection[str]) -> str:
    """Says which tracked file a run in `folder` took from the user's checkout, if it took any."""
    notes = folder / _NOTES
    imported = os.fsdecode(notes.read_bytes()).splitlines() if notes.is_file() else []
    if path := next((path for path in imported if path in tracked), None):
        return (
            f"the tests imported {path} from your checkout, not from the work under test, as an editable "
            "install does when the sandbox is off; turn it on, or give the repository a `setup`"
        )
    return ""
