"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """With `~` filled in. A `~typo` stays as it is, where Path's own method would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
