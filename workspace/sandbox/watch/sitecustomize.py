"""Loaded by each Python of a run with no sandbox, to note the modules that came from the user's checkout.

It runs under the project's interpreter, so it imports nothing of Pizarra's."""

# ruff: noqa: PTH120, PTH123
import atexit
import os
import sys
from contextlib import suppress


def _note(checkout: str, notes: str) -> None:
    loaded = [module for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    # Not by attribute, which would make a lazy module load.
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in loaded)
    real = [os.path.realpath(file) for file in files if isinstance(file, str)]
    with suppress(OSError), open(notes, "ab") as out:
        out.writelines(os.fsencode(f[len(checkout) :]) + b"\n" for f in real if f.startswith(checkout))


if __name__ == "sitecustomize":
    if "PIZARRA_IMPORTS" in os.environ:
        atexit.register(_note, os.environ["PIZARRA_USER_CHECKOUT"] + os.sep, os.environ["PIZARRA_IMPORTS"])
    # The project or the system may have a module of this name too.
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    _this = sys.modules.pop(__name__)
    with suppress(ImportError):
        __import__(__name__)
    sys.modules.setdefault(__name__, _this)
