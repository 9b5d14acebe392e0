#!/usr/bin/env python3
"""Runs the board: the same as `pizarra run`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

CLONE = Path(__file__).resolve().parent

if __name__ == "__main__":
    if not all(map(find_spec, ("anthropic", "msgspec", "setproctitle", "watchdog"))):
        venv = CLONE / ".venv"
        if Path(sys.prefix) == venv or not (venv / "bin" / "python").exists():
            sys.exit(f"pizarra: its dependencies are not installed; run `make install` in {CLONE}")
        os.execv(venv / "bin" / "python", [str(venv / "bin" / "python"), *sys.argv])
    sys.path.insert(0, str(CLONE))

    from pizarra.ui.cli.main import main

    sys.exit(main(["run", *sys.argv[1:]]))
