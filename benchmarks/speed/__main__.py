"""Speed, memory and cost: `python -m benchmarks.speed [GROUP…]`.

The groups are step, tasks, steps, scale, large, branches, compiled, services, review and tokens."""

import os
import platform
import sys
from importlib import import_module

GROUPS = ("step", "tasks", "steps", "scale", "large", "branches", "compiled", "services", "review", "tokens")

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(GROUPS):
        sys.exit(__doc__)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| What | Measured | Target |\n|---|---|---|")
    for group in sys.argv[1:] or GROUPS:
        for row in import_module(f"benchmarks.speed.{group}").rows():
            print(row, flush=True)
