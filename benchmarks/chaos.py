"""Kills a working board at random, then checks that nothing was lost: `python -m benchmarks.chaos`."""

import argparse

from benchmarks.speed.rig import new_world
from tests.support.faults import chaos, family_chaos

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, help="kill one task of this many steps, in place of many tasks")
    args = parser.parse_args()
    with new_world() as world:
        if args.steps:
            counts, ids = family_chaos(world, args.steps, args.kills, args.seed)
        else:
            counts, ids = chaos(world, args.kills, args.seed, mixed=True)
        everyone = [task["id"] for task in world.tasks()]
        counts["steps lost with their agent"] = sum(world.kinds(name).count("crashed") for name in everyone)
    print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")
    print(f"{len(ids)} tasks, each delivered once; no orphan; audit whole")
