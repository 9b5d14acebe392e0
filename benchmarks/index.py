"""Measures the planner's index on 5,000 real files: `python -m benchmarks.index [--tokenizer NAME]`.

The repository is a sample of the Python files installed beside Pizarra. Each request names one function, and
the index should show the file that defines it. `--tokenizer` needs `tokenizers` 1.0.
"""

import argparse
import os
import re
import statistics
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from random import Random

from agents.runtime.index.overview import overview
from workspace.git import repository
from workspace.git.store import Store

_FILES, _REQUESTS = 5_000, 20
_WORDINGS = (
    "Let {} take the separator as a second argument, and keep the current default.",
    "When the list is empty, {} raises an exception instead of returning nothing. Fix that.",
    "Haz que {} devuelva un error claro cuando el valor de entrada no sea válido.",
)


def fill(repo: Path, random: Random) -> dict[str, str]:
    """Copies the sample, and returns the functions that one file alone defines, with that file."""
    installed = Path(sysconfig.get_path("purelib"))
    sources = sorted(installed.rglob("*.py"))
    if len(sources) < _FILES:
        raise SystemExit(f"{installed} has only {len(sources)} Python files; install the dev extra")
    homes = defaultdict(set)
    for source in random.sample(sources, _FILES):
        target = repo / (name := str(source.relative_to(installed)))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data := source.read_bytes())
        for function in re.findall(rb"(?m)^ *def ([a-z]+_\w+)", data):
            homes[function.decode()].add(name)
    return {name: files.pop() for name, files in homes.items() if len(files) == 1 and name[:5] != "test_"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", help="a Hugging Face model whose tokenizer counts the tokens")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = Random(args.seed)
    texts, seconds, work, ratios, ranks = [], [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        homes = fill(repo := Path(folder, "repo"), random)
        repository.stand_in(repo, repo)
        store = Store(Path(folder, "work"), repo)
        tree = store.copy_commit(repository.resolve_base(repo, "HEAD"))
        print(f"{_FILES} files, {sum(blob.size for blob in store.files(tree).values()) / 1e6:.0f} MB")
        for function in random.sample(sorted(homes), _REQUESTS):
            started = time.perf_counter()
            store.run("grep", "-lF", function, tree)
            searched, used = time.perf_counter(), sum(os.times()[:4])
            texts.append(overview(store, tree, random.choice(_WORDINGS).format(function)).text)
            seconds.append(time.perf_counter() - searched)
            work.append(sum(os.times()[:4]) - used)
            ratios.append(seconds[-1] / (searched - started))
            listed = [row.partition(" | ")[0] for row in texts[-1].splitlines()]
            ranks.append(listed.index(homes[function]) if homes[function] in listed else _FILES)
    print(f"seconds: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}")
    print(f"processor seconds: median {statistics.median(work):.2f}, most {max(work):.2f}")
    print(f"against one `git grep`: median {statistics.median(ratios):.1f} times")
    for label, limit in (("first", 1), ("in the first 5", 5), ("listed", _FILES - 1)):
        print(f"the right file is {label}: {sum(rank <= limit for rank in ranks)} of {_REQUESTS}")
    print(f"characters: most {max(map(len, texts))}")
    if args.tokenizer:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_pretrained(args.tokenizer).compile()
        print(f"tokens: most {max(len(tokenizer.encode(text).ids) for text in texts)}")


if __name__ == "__main__":
    main()
