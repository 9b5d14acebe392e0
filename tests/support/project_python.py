"""The Python of the projects under test: an environment that holds pytest and nothing else.

In Pizarra's own, pytest loads the plugins of our dependencies, and compiles them anew in each run because a
sandbox lets it keep no bytecode. That takes seconds, where the run itself takes a fraction of one.
"""

import shutil
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

_MODULES = ("pytest", "_pytest", "py", "iniconfig", "packaging", "pluggy", "pygments")


def make(folder):
    """Returns the folder of its programs."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for name in _MODULES:
        source = Path(find_spec(name).origin)
        if source.name == "__init__.py":
            shutil.copytree(source.parent, packages / name)  # It keeps the times, so the bytecode holds.
        else:
            shutil.copy2(source, packages)
    programs = folder / "bin"
    start = "import sys\n\nimport pytest\n\nsys.exit(pytest.main())\n"
    (programs / "pytest").write_text(f"#!{programs / 'python'}\n{start}")
    (programs / "pytest").chmod(0o755)
    return programs
