"""The shipped word vectors and the small networks that read them. `benchmarks/gates/train.py` makes the file."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache
from os.path import commonprefix
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MODEL_FILE = Path(__file__).with_name("model.npz")
Floats = NDArray[np.float32]


class Vectors:
    """A vector for each folded word, in one space for Spanish and English."""

    def __init__(self, arrays: Mapping[str, NDArray[np.generic]]) -> None:
        self._words = arrays["words"].tobytes().decode().split()
        self._rows = {word: row for row, word in enumerate(self._words)}
        self._table = arrays["vectors"]

    def of(self, words: Iterable[str]) -> Floats:
        """A row for each word that is known, or nearly so; one row of zeros if none is."""
        rows = [row for word in words if (row := self._row(word)) is not None]
        if not rows:
            return np.zeros((1, self._table.shape[1]), np.float32)
        return self._table[rows].astype(np.float32) / np.float32(127)

    def _row(self, word: str) -> int | None:
        if word in self._rows or not 3 < len(word) < 30 or not word.isalpha():
            return self._rows.get(word)
        for at in range(1, len(word) - 1):
            if (swapped := word[:at] + word[at + 1] + word[at] + word[at + 2 :]) in self._rows:
                return self._rows[swapped]
        # An inflection or a typo: the neighbour in the alphabet that shares the longest beginning.
        after = min(max(bisect_left(self._words, word), 1), len(self._words) - 1)
        shared, row = max((len(commonprefix([word, self._words[row]])), row) for row in (after - 1, after))
        return row if shared >= 4 else None


class Network:
    """One hidden layer. It gives log-odds."""

    def __init__(self, arrays: Mapping[str, NDArray[np.generic]], name: str) -> None:
        self._hidden, self._bias, self._output, self._offset = (
            arrays[f"{name}.{part}"].astype(np.float32) for part in ("hidden", "bias", "output", "offset")
        )

    def __call__(self, features: Floats) -> Floats:
        # einsum, not @: BLAS would wake a pool of threads for a product this small.
        hidden = np.maximum(np.einsum("...i,ij->...j", features, self._hidden) + self._bias, 0)
        odds: Floats = np.einsum("...j,j->...", hidden, self._output) + self._offset
        return odds


class Model:
    def __init__(self, arrays: Mapping[str, NDArray[np.generic]]) -> None:
        self.vectors = Vectors(arrays)
        self.vagueness = Network(arrays, "vagueness")
        self.boundary = Network(arrays, "boundary")


@cache
def load() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(arrays)
