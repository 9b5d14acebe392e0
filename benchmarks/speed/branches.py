"""Four tasks on four feature branches of a repository with a large history."""

import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.speed.large import megabytes
from benchmarks.speed.rig import Row, new_world
from tests.support import script
from tests.support.world import World

BRANCHES, COMMITS, COMMIT_BYTES = 4, 200, 1_000_000
_COPY_AND_MEASURE = """
import resource, sys
from pathlib import Path
from workspace.git import history
from workspace.git.store import Store
work, repo, *bases = sys.argv[1:]
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for base in bases:
    history.copied(Store(Path(work), Path(repo)), base)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def rows() -> Iterator[Row]:
    with new_world() as world:
        bases = _branches(world)
        one_copy = megabytes(world.repo / ".git")
        world.roles["builder"] = script.writes(script.fresh_fix)
        for number, base in enumerate(bases):
            world.submit(f"on-{number}", base=base)
        world.run()
        assert len(world.branches()) == BRANCHES
        ratio = megabytes(world.board) / one_copy
        measured = f"{ratio:.2f}x one copy of the history ({one_copy:.0f} MB)"
        yield Row("Disk for four tasks on four feature branches", measured, "1.1x", ratio <= 1.1)
        ours, gits = _peak_megabytes(world, bases)
        measured = f"{ours:.0f} MB more in Pizarra, {gits:.0f} MB in git"
        yield Row("Peak memory while it is copied", measured, "half a copy", ours + gits <= one_copy / 2)


def _branches(world: World) -> list[str]:
    """Each forks earlier than the one before, which is the order that takes the most work."""
    world.git("config", "gc.auto", "0")
    world.git("config", "core.compression", "0")
    (world.repo / ".git/info").mkdir(exist_ok=True)
    (world.repo / ".git/info/attributes").write_text("*.bin -delta\n")
    for _ in range(COMMITS):
        world.commit({"data.bin": os.urandom(COMMIT_BYTES)})
    bases = []
    for number in range(BRANCHES):
        world.git("switch", "-qc", f"feature-{number}", f"main~{number * 10}")
        world.commit({f"feature-{number}.txt": "Begun.\n"})
        bases.append(world.git("rev-parse", "HEAD"))
    world.git("gc", "-q")
    return bases


def _peak_megabytes(world: World, bases: list[str]) -> tuple[float, float]:
    """In a process that does nothing else, so that no test run or import is counted."""
    work = world.folder / "measured"
    command = [sys.executable, "-P", "-c", _COPY_AND_MEASURE, str(work), str(world.repo), *bases]
    ours, gits = subprocess.check_output(command, env=world.env).split()
    unit = 1 if sys.platform == "darwin" else 1024
    return int(ours) * unit / 1e6, int(gits) * unit / 1e6
