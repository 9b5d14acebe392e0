import sys

import pytest

from tests.support import script

# As setuptools does for a layout that a path cannot express, a finder maps the package to its folder.
FINDER = """
import importlib.util, sys, unittest

class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {path!r}) if name == "calc" else None

sys.meta_path.append(Finder())
unittest.main("test_calc")
"""


@pytest.mark.parametrize(("folder", "ending"), [("lib/", "cannot_start"), ("", "passed")])
def test_a_run_that_imports_the_users_checkout_counts_for_nothing(bench, world, folder, ending):
    repo = bench.use(
        {f"{folder}calc.py": script.FIXED, "test_calc.py": script.unit_test("a", "calc.add(2, 3) == 5")}
    )
    world.configure(sandbox="off")
    runner = world.folder / "runner.py"
    runner.write_text(FINDER.format(path=str(repo / folder / "calc.py")))
    run = bench.run(f"{sys.executable} {runner}")
    assert run.ending == ending
    assert ("imported lib/calc.py from your checkout" in run.output) == bool(folder)


def test_the_projects_own_sitecustomize_still_runs(bench, world):
    bench.use({"sitecustomize.py": "print('customized')\n"})
    world.configure(sandbox="off")
    assert bench.run(f"{sys.executable} -c pass").output == "customized\n"
