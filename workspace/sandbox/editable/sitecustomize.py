"""Loaded by each Python of a run, to take from the change what an editable install finds at its origin.

It runs under the project's interpreter, so it imports nothing of Pizarra's."""

# ruff: noqa: PTH118, PTH120, PTH123
import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)


def _moved(path: str) -> str:
    if any(f"{path}/".startswith(f"{folder}/") for folder in (_checkout, *_lent, sys.base_prefix)):
        return path
    for origin in _origins:
        if f"{path}/".startswith(f"{origin}/"):
            return _checkout + path[len(origin) :]
    return path


class _Finder:
    """Stands before the finders that installs have added, and corrects what they find."""

    def __init__(self, others: "list[Any]") -> None:
        self._others = others

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Any":
        for finder in self._others:
            if not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec and spec.origin and _moved(spec.origin) != spec.origin:
                from importlib.util import spec_from_file_location

                return spec_from_file_location(name, _moved(spec.origin))
            if spec:
                return spec
        return None


if __name__ == "sitecustomize":
    with open(os.path.join(_HERE, "places"), "rb") as _file:
        _lines = os.fsdecode(_file.read()).split("\0\0")
    _checkout, _origins, _lent = _lines[0], _lines[1].split("\0"), _lines[2].split("\0")
    sys.path[:] = [_moved(folder) for folder in sys.path if folder != _HERE]
    for _place, _finder in enumerate(sys.meta_path):
        if not _finder.__module__.startswith("_frozen"):
            sys.meta_path.insert(_place, _Finder(sys.meta_path[_place:]))
            break
    # The project or the system may have a module of this name too.
    _this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = _this
