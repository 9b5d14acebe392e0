"""Trains the gates' model on `data/*.txt` and saves it in the package: `python -m benchmarks.gates.train`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from agents.gates import boundaries, vagueness
from agents.gates.clauses import find_clauses
from agents.gates.evidence import find_evidence
from agents.gates.model import MODEL_FILE, Sample, Vectors, packed
from agents.gates.prose import prose, words
from agents.gates.smells import find_smells
from benchmarks.gates import examples
from benchmarks.gates.examples import PART, Example
from benchmarks.gates.fitting import Row, fit
from benchmarks.gates.variations import dictated, padded, recombined_bundles
from benchmarks.gates.vocabulary import word_vectors


def vagueness_row(example: Example, vectors: Vectors) -> Row:
    has = find_evidence(example.text)
    sample = vagueness.describe(example.text, has, find_smells(example.text, has), vectors)
    return sample, example.expect == "ask"


def boundary_rows(example: Example, vectors: Vectors) -> list[Row]:
    clauses = find_clauses(prose(example.text))
    if len(clauses) < 2:
        return []
    # A mark may stand before the "and" or the number that the clause leaves out.
    pieces = prose(example.marked).split(PART)
    marks = np.cumsum([len(piece) for piece in pieces[:-1]])[1:]
    starts = {next((at for at, c in enumerate(clauses) if c.end > mark + 1), None) for mark in marks}
    return [
        (sample, at in starts) for at, sample in enumerate(boundaries.describe(clauses, vectors), start=1)
    ]


def bundle_row(rows: Sequence[Row]) -> tuple[Sample, bool]:
    return boundaries.pooled([sample for sample, _ in rows]), any(starts for _, starts in rows)


def vocabulary(data: Sequence[Example], cache: Path | None) -> dict[str, NDArray[np.generic]]:
    counts = Counter(word for example in data for word in words(example.text) if word.isalpha())
    familiar = packed(word for word, _ in counts.most_common())
    return word_vectors((example.text for example in data), cache) | {"familiar": familiar}


def train(data: Sequence[Example], vectors: Vectors) -> Iterator[tuple[str, NDArray[np.generic]]]:
    chance = Random(0)
    written = [*data, *padded(data, chance), *dictated(data, chance)]
    for_scope = [*written, *recombined_bundles(data, chance)]
    cut = [rows for example in for_scope if (rows := boundary_rows(example, vectors))]
    yield from fit("vagueness", [vagueness_row(example, vectors) for example in written], wording=1.3)
    yield from fit("bundle", [bundle_row(rows) for rows in cut], wording=0.4)
    yield from fit("boundary", [row for rows in cut for row in rows], wording=0.4)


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
