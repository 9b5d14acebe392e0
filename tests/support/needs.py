"""Skips a test that lacks a program, and says so. In CI, which installs them all, it fails instead."""

import os
import shutil
from pathlib import Path

import pytest

EVERYTHING = bool(os.environ.get("PIZARRA_TEST_EVERYTHING"))
# `make .venv/installed-gitea` puts it there.
GITEA = shutil.which("gitea", path=Path(__file__).parents[2] / ".venv/gitea/bin") or shutil.which("gitea")


def needs(program, found=None):
    found = shutil.which(program) if found is None else found
    return pytest.mark.skipif(not found and not EVERYTHING, reason=f"{program} is missing or cannot run")
