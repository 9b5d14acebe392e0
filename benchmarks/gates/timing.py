"""Times the gates, warm, by the size of the request: `python -m benchmarks.gates.timing`."""

import statistics
import time
from collections.abc import Sequence
from random import Random

from agents.gates.evaluate import evaluate
from benchmarks.gates import examples

_RUNS = {100: 300, 500: 300, 5_000: 30, 25_000: 10, 100_000: 5}
# Shapes that make careless regular expressions quadratic.
_AWKWARD = ("a", " ", "a.", "a/", "1, ", "and ", "(", "`", "- x\n", "\n", "<!--", "fix it, ", "á")


def milliseconds(texts: Sequence[str]) -> list[float]:
    times = []
    for text in texts:
        start = time.process_time()
        evaluate(text)
        times.append(1000 * (time.process_time() - start))
    return times


def main() -> None:
    requests = [example.text for example in examples.read(examples.HELD_OUT)]
    milliseconds(requests)
    print(f"held-out requests as written: median {statistics.median(milliseconds(requests)):.2f} ms")
    chance = Random(0)
    for size, runs in _RUNS.items():
        times = milliseconds([" ".join(chance.choices(requests, k=size // 10))[:size] for _ in range(runs)])
        print(f"{size:7} characters: median {statistics.median(times):6.2f} ms, slowest {max(times):6.2f} ms")
    slowest, shape = max((milliseconds([shape * (100_000 // len(shape))])[0], shape) for shape in _AWKWARD)
    print(f"slowest 100,000 characters of one repeated shape ({shape!r}): {slowest:.0f} ms")


if __name__ == "__main__":
    main()
