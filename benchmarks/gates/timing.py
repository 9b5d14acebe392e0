"""Times the gates, warm, by the size of the request: `python -m benchmarks.gates.timing [FILE.jsonl ...]`.

Without files it times requests glued together up to each size, which have the most clauses and are the
slowest kind. The `text` of each row in a file is also timed, cut to 500 characters.
"""

import argparse
import json
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

from agents.gates.evaluate import evaluate
from benchmarks.gates import examples

_RUNS = {100: 300, 500: 300, 5_000: 30, 25_000: 10, 100_000: 10}
# Shapes that make careless regular expressions quadratic.
_AWKWARD = (
    "a",
    " ",
    "a.",
    "a/",
    "1, ",
    "and ",
    "(",
    "`",
    "- x\n",
    "\n",
    "<!--",
    "fix it, ",
    "á",
    "\t",
    '"',
    "1",
)


def milliseconds(text: str) -> float:
    start = time.process_time()
    evaluate(text)
    return 1000 * (time.process_time() - start)


def report(name: str, texts: Sequence[str]) -> None:
    # The best of three rounds, as timeit advises: the slower ones measure the machine's other work.
    rounds = [[milliseconds(text) for text in texts] for _ in range(3)]
    times = sorted(map(min, *rounds))
    median, high = statistics.median(times), times[len(times) * 19 // 20]
    print(f"{name:48}median {median:6.2f} ms, 95% within {high:6.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    files = parser.parse_args().files
    for example in examples.read(examples.DATA)[::10]:
        evaluate(example.text)
    requests = [example.text for example in examples.read(examples.HELD_OUT)]
    report("held-out requests as written", requests)
    for path in files:
        texts = [json.loads(line)["text"] for line in path.read_bytes().splitlines()]
        if long := [text[:500] for text in texts if len(text) >= 500]:
            report(f"{path.name}, 500 characters", long)
    chance = Random(0)
    for size, runs in _RUNS.items():
        glued = [" ".join(chance.choices(requests, k=size // 10))[:size] for _ in range(runs)]
        report(f"glued requests, {size:,} characters", glued)
    for size in (10_000, 100_000):
        slowest, shape = max((milliseconds(f"x{shape * (size // len(shape))}x"), shape) for shape in _AWKWARD)
        print(f"slowest {size:,} characters of one repeated shape ({shape!r}): {slowest:.0f} ms")


if __name__ == "__main__":
    main()
