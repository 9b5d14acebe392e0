"""What a review costs in CPU time as its diff grows."""

import json
import resource
from collections.abc import Iterator

from benchmarks.speed.rig import Row, new_world
from tests.support.api import final

_LINES_IN_A_FILE = 100


def rows() -> Iterator[Row]:
    small, large = _cpu_seconds(300_000), _cpu_seconds(3_000_000)
    measured = f"{large:.1f} s: {large / small:.1f}x one of 0.3 MB"
    yield Row("CPU time of a review of a 3 MB diff file", measured, "12x", large <= 12 * small)


def _cpu_seconds(size: int) -> float:
    """Of the command and all that it starts. The scripted server runs in this process, and is left out."""
    with new_world(task_budget_usd=10_000) as world:
        clean = final(approved=True, issues=[])
        world.roles.update(analyzer=final(summary="It adds modules."), security=clean, quality=clean)
        world.roles["synthesis"] = final(summary="It adds modules.", issues=[])
        (world.home / "large.diff").write_text(_diff(size))
        before = _children_seconds()
        report = json.loads(world.cli("review", world.home / "large.diff", "--format", "json").stdout)
        assert report["complete"] and not report["notes"]
        return _children_seconds() - before


def _diff(size: int) -> str:
    files: list[str] = []
    while size > 0:
        number = len(files)
        added = "".join(f"+value_{number}_{row} = compute({row})\n" for row in range(_LINES_IN_A_FILE))
        files.append(f"--- /dev/null\n+++ b/pkg/m{number}.py\n@@ -0,0 +1,{_LINES_IN_A_FILE} @@\n{added}")
        size -= len(files[-1])
    return "".join(files)


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
