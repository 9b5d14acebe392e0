"""Trains the gates' model on `data/*.txt` and saves it in the package: `python -m benchmarks.gates.train`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from agents.gates import vagueness
from agents.gates.evidence import find_evidence
from agents.gates.model import MODEL_FILE, Vectors, packed
from agents.gates.prose import words
from agents.gates.smells import find_smells
from benchmarks.gates import examples
from benchmarks.gates.examples import Example
from benchmarks.gates.fitting import Row, fit
from benchmarks.gates.variations import dictated, padded
from benchmarks.gates.vocabulary import word_vectors


def vagueness_row(example: Example, vectors: Vectors) -> Row:
    has = find_evidence(example.text)
    sample = vagueness.describe(example.text, has, find_smells(example.text, has), vectors)
    return sample, example.expect == "ask"


def vocabulary(data: Sequence[Example], cache: Path | None) -> dict[str, NDArray[np.generic]]:
    counts = Counter(word for example in data for word in words(example.text) if word.isalpha())
    familiar = packed(word for word, _ in counts.most_common())
    return word_vectors((example.text for example in data), cache) | {"familiar": familiar}


def train(data: Sequence[Example], vectors: Vectors) -> Iterator[tuple[str, NDArray[np.generic]]]:
    chance = Random(0)
    written = [*data, *padded(data, chance), *dictated(data, chance)]
    # Bundles count as clear, so that asking for several things is not taken for vagueness.
    return fit([vagueness_row(example, vectors) for example in written])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps encoded words between runs")
    data = examples.read(examples.DATA)
    arrays = vocabulary(data, parser.parse_args().cache)
    arrays |= dict(train(data, Vectors(arrays)))
    np.savez_compressed(MODEL_FILE, allow_pickle=False, **arrays)
    print(f"{MODEL_FILE}: {len(data)} requests, {MODEL_FILE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
