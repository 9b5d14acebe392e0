"""Compares the hook's processor time with a bare `python -c pass`: `python -m benchmarks.hook`.

Exits 1 if a case other than the opt-in gate takes more than five times as long.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from pizarra.claude_code.setup import launch

TARGET = 5
RUNS = 41
VAGUE = "improve the whole app, it doesn't work"
OPT_IN = "vague prompt, hook_gate = true"


def write_transcript(path: Path, megabytes: int) -> None:
    result = {"type": "user", "message": {"content": [{"type": "tool_result", "content": "x" * 4000}]}}
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Done. " * 100}]}}
    pair = f"{json.dumps(result)}\n{json.dumps(said)}\n"
    path.write_text(pair * (1 + megabytes * 10**6 // len(pair)))


def cases(folder: Path) -> dict[str, tuple[list[str], bytes]]:
    write_transcript(folder / "large.jsonl", 100)
    for board, name, text in (
        ("remembers", "memory.md", "- Amounts are in cents.\n- Tests use pytest.\n" * 10),
        ("gate", "config.toml", "hook_gate = true\n"),
    ):
        (folder / board).mkdir()
        (folder / board / name).write_text(text)

    def case(prompt: str, board: str = "plain", transcript: str = "none") -> tuple[list[str], bytes]:
        event = {"prompt": prompt, "cwd": str(folder), "transcript_path": str(folder / transcript)}
        return launch("hook", folder / board), json.dumps(event).encode()

    return {
        "python -c pass": ([sys.executable, "-c", "pass"], b""),
        "continuation": case("1 y 2"),
        "clear prompt": case("In cart.py, make total() count each item's quantity"),
        "vague prompt": case(VAGUE),
        "vague prompt, 100 MB transcript": case(VAGUE, transcript="large.jsonl"),
        "vague prompt, 100 MB transcript, memory": case(VAGUE, "remembers", "large.jsonl"),
        OPT_IN: case(VAGUE, "gate"),
    }


def _cpu_seconds() -> float:
    """Of the ended children. Unlike the clock, it does not count the machine's other work."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # With bytecode cached, as it is after an install.
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
        env |= {"HOME": name, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        commands = cases(folder)
        times: dict[str, list[float]] = {case: [] for case in commands}
        # Interleaved, so that a change in the machine's load falls on every case alike.
        for _ in range(RUNS + 1):
            for case, (command, event) in commands.items():
                start = _cpu_seconds()
                done = subprocess.run(command, input=event, env=env, capture_output=True, check=True)
                times[case].append(1000 * (_cpu_seconds() - start))
                if done.stderr or bool(done.stdout) != case.startswith("vague"):
                    sys.exit(f"{case}: unexpected output: {done.stdout!r} {done.stderr!r}")
    medians = {case: statistics.median(taken[1:]) for case, taken in times.items()}
    ratios = {case: taken / medians["python -c pass"] for case, taken in medians.items()}
    for case, ratio in ratios.items():
        print(f"{case:42}{medians[case]:7.1f} ms {ratio:5.1f}x")
    return int(any(ratio > TARGET for case, ratio in ratios.items() if case != OPT_IN))


if __name__ == "__main__":
    sys.exit(main())
